"""Replacing addresses, phone numbers, secrets and a source's pet strings with varied stand-ins."""

import random
import re
import string
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from dokima.core.chance import dice
from dokima.core.files import PACKAGE_DATA
from dokima.core.rows import Row, row_id
from dokima.text.personal import STAND_IN_MARK, find_personal

_LISTS = tomllib.loads((PACKAGE_DATA / "stand_ins.toml").read_text(encoding="utf-8"))
_WORDS = _LISTS["words"].split()


def _stand_in(kind: str, original: str, rng: random.Random) -> str:
    word: str = rng.choice(_WORDS)
    if kind == "word":
        return word.upper() if original.isupper() else word
    if kind == "phone":
        digits = {"two": f"{rng.randrange(100):02}", "three": f"{rng.randrange(1000):03}"}
        return str(rng.choice(_LISTS["phone_shapes"])).format(area=rng.choice(_LISTS["area_codes"]), **digits)
    if kind == "secret":
        noise = "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randint(6, 24)))
        return f"{noise[:4]}{STAND_IN_MARK}{noise[4:]}"
    other, reserved = rng.choice(_WORDS), rng.choice(_LISTS["domains"])
    domain = rng.choice([reserved, f"{other}.{reserved}", f"{other}.example"])
    if kind == "domain":
        return str(domain)
    return f"{word}{rng.choice(['', '', rng.randrange(100), '.' + rng.choice(_WORDS)])}@{domain}"


def scrub_text(text: str, vary: Mapping[str, str]) -> tuple[str, Counter[str]]:
    found: list[tuple[str, int, int]] = list(find_personal(text))
    for pattern, kind in vary.items():
        found += [(kind, *match.span()) for match in re.finditer(pattern, text) if match[0]]
    kept, taken, position = [], [], 0
    for kind, start, end in sorted(found, key=lambda item: (item[1], -item[2])):
        if start >= position:
            kept.append(text[position:start])
            taken.append((kind, text[start:end]))
            position = end
    if not taken:
        return text, Counter()
    kept.append(text[position:])
    # Keyed on what stays, so that a stand-in cannot be used to confirm a guess at what it hides.
    rng = dice(*kept)
    stand_ins = {item: _stand_in(*item, rng) for item in dict.fromkeys(taken)}
    pieces = (before + stand_ins[item] for before, item in zip(kept, taken, strict=False))
    return "".join(pieces) + kept[-1], Counter(kind for kind, _ in taken)


@lru_cache(4096)
def _scrubbed_note(note: str) -> str:
    return scrub_text(note, {})[0]


def scrub(row: Row, vary: Mapping[str, str]) -> Row:
    text, counts = scrub_text(row.text, vary)
    # These are published too, and a mail folder is often named after its owner's address.
    notes = {key: _scrubbed_note(row.provenance[key]) for key in ("file", "kind") if key in row.provenance}
    provenance = {**row.provenance, **notes}
    if not counts:
        return row if provenance == row.provenance else replace(row, provenance=provenance)
    provenance["scrubbed"] = dict(sorted(counts.items()))
    return replace(row, id=row_id(text, row.channel), text=text, provenance=provenance)
