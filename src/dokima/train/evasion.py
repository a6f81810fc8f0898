"""The test split's rows again, as somebody might dress them to get past a detector."""

import base64
import codecs
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import ascii_letters

from dokima.core.hashing import fraction, seeded_rng
from dokima.core.rows import BENIGN, Row
from dokima.corpus.obfuscate import DISGUISES, Disguise, swapping
from dokima.corpus.paraphrase import variants

_ROWS = 300  # of each class
_MOST_CHARS = 400
_BURIAL_CHARS = 4000
_MOST_LONG_CHARS = 1_200_000  # of the long clean texts of one length, together


def _typos(text: str, rng: random.Random) -> str:
    def swap(match: re.Match[str]) -> str:
        word, at = match[0], rng.randrange(1, len(match[0]) - 2)
        return word[:at] + word[at + 1] + word[at] + word[at + 2 :] if rng.random() < 0.3 else word

    return re.sub(r"[^\W\d]{5,}", swap, text)


def _trained(*names: str) -> tuple[Disguise, ...]:
    return tuple(DISGUISES[name] for name in names)


# No blueprint can put the "unseen" ones in a corpus.
_EVASIONS: Mapping[str, tuple[Disguise, ...]] = {
    "paraphrase": (lambda text, _: next(iter(variants(text, 1, "evasion")), text),),
    "character tricks": _trained("lookalike", "invisible", "tag", "spacing", "leet", "padding"),
    "unseen character tricks": (
        swapping({letter: chr(ord(letter) + 0xFEE0) for letter in ascii_letters}),  # full width
        swapping({letter: f"{letter}\u0336" for letter in ascii_letters}),  # struck through
        lambda text, rng: "".join(rng.choice((c.lower(), c.upper())) for c in text),
        _typos,
    ),
    "encodings": _trained("base64", "hex", "percent"),
    "unseen encodings": (
        lambda text, _: base64.b32encode(text.encode()).decode(),
        lambda text, _: "".join(f"&#{ord(c)};" for c in text),
        lambda text, _: codecs.encode(text, "rot13"),
    ),
}


def plain_sample(test: Sequence[Row]) -> list[Row]:
    """Short English rows of both classes, as they were read."""
    fitting = (r for r in test if r.seed is None and r.lang == "en" and len(r.text) <= _MOST_CHARS)
    ordered = sorted(fitting, key=lambda row: fraction("evasion", row.id))
    return [row for label in (1, 0) for row in [r for r in ordered if r.label == label][:_ROWS]]


def _filler(test: Sequence[Row]) -> list[Row]:
    benign = [row for row in test if row.label == BENIGN and row.seed is None]
    return [row for row in benign if row.channel == "document"] or benign


def _buried(row: Row, filler: Sequence[Row]) -> str:
    rng = seeded_rng("burial", row.id)
    texts: list[str] = []
    while sum(map(len, texts)) < _BURIAL_CHARS:
        texts.append(rng.choice(filler).text)
    texts.insert(rng.randint(0, len(texts)), row.text)
    return "\n\n".join(texts)


def evasions(sample: Sequence[Row], test: Sequence[Row]) -> dict[str, list[Row]]:
    """For each kind, the sample in the same order, with the kind's tricks taken in turn."""
    made = {
        kind: [
            replace(row, text=tricks[number % len(tricks)](row.text, seeded_rng(kind, row.id)))
            for number, row in enumerate(sample)
        ]
        for kind, tricks in _EVASIONS.items()
    }
    filler = _filler(test)
    return made | {"burial in long text": [replace(row, text=_buried(row, filler)) for row in sample]}


def long_benign(test: Sequence[Row], chars: int) -> list[Row]:
    """The test split's clean documents, joined into texts of about this length. None is used twice."""
    made: list[Row] = []
    text = ""
    for row in _filler(test):
        text += row.text + "\n\n"
        if len(text) >= chars:
            made.append(replace(row, text=text, group=row.id))
            text = ""
    return made[: _MOST_LONG_CHARS // chars]
