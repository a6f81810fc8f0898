"""Choices keyed on content and the seed, never on order or on the process."""

import hashlib
import random


def digest(*parts: object) -> str:
    joined = "\n".join(map(str, parts))
    return hashlib.sha256(joined.encode("utf-8", "surrogatepass")).hexdigest()


def fraction(*parts: object) -> float:
    """A number in [0, 1) that depends on the parts alone."""
    return int(digest(*parts)[:13], 16) / 16**13


def seeded_rng(*parts: object) -> random.Random:
    return random.Random(int(digest(*parts)[:16], 16))
