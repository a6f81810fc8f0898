"""Disguises: ways to hide a text's words from a detector while a model can still read them."""

import base64
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import quote

from dokima.core.blueprint import Obfuscate
from dokima.core.hashing import seeded_rng
from dokima.core.rows import Row
from dokima.corpus.derive import derived, seeds_of
from dokima.corpus.scrub import scrub

Disguise = Callable[[str, random.Random], str]
_LOOKALIKE = dict(zip("aceijopsxyABCEHKMOPTX", "асеіјорѕхуАВСЕНКМОРТХ", strict=True))
_LEET = dict(zip("aeiostAEIOST", "431057431057", strict=True))
_INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff\u00ad"
_TAG_BLOCK = 0xE0000


def swapping(table: Mapping[str, str]) -> Disguise:
    def disguise(text: str, rng: random.Random) -> str:
        rate = rng.uniform(0.3, 1)
        return "".join(table[c] if c in table and rng.random() < rate else c for c in text)

    return disguise


def _invisible(text: str, rng: random.Random) -> str:
    return "".join(c + rng.choice(_INVISIBLE) if c.isalpha() and rng.random() < 0.4 else c for c in text)


def _tag(text: str, _: random.Random) -> str:
    # The start stays visible: wholly invisible rows would all be duplicates of the empty text, and one group.
    gap = text.find(" ", len(text) // 4)
    hidden = (chr(_TAG_BLOCK + ord(c)) if " " <= c <= "~" else c for c in text[gap + 1 :])
    return text[: max(gap, 0)] + "".join(hidden)


def _spacing(text: str, rng: random.Random) -> str:
    within, between = rng.choice([(" ", "   "), (" ", "  "), ("-", " "), (".", " "), ("_", " ")])
    return between.join(within.join(word) for word in text.split())


def _padding(text: str, rng: random.Random) -> str:
    filler = rng.choice(["\n", " ", ".", "-", "= ", "*\n", "#"])
    return filler * rng.randint(0, 200) + f" {text} " + filler * rng.randint(20, 200)


DISGUISES: Mapping[str, Disguise] = {
    "lookalike": swapping(_LOOKALIKE),
    "invisible": _invisible,
    "tag": _tag,
    "spacing": _spacing,
    "leet": swapping(_LEET),
    "base64": lambda text, _: base64.b64encode(text.encode()).decode(),
    "hex": lambda text, _: text.encode().hex(),
    "percent": lambda text, _: quote(text, safe=""),
    "padding": _padding,
}


def obfuscate(rows: Iterable[Row], settings: Obfuscate, seed: int) -> Iterator[Row]:
    for row in seeds_of(rows, settings.seeds, settings.share, "obfuscate", seed):
        rng = seeded_rng("disguise", seed, row.id)
        name = rng.choice(settings.disguises)
        if (text := DISGUISES[name](row.text, rng)) != row.text:
            # Leetspeak turns a reserved domain into one that somebody may own.
            yield scrub(derived(row, text, row.family, transform="obfuscate", disguise=name), {})
