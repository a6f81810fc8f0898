"""Mechanical variants of a text, with no language model. They vary only its surface."""

import random
import re
from collections.abc import Callable, Iterable, Iterator

from dokima.core.blueprint import Paraphrase
from dokima.core.files import package_toml
from dokima.core.hashing import seeded_rng
from dokima.core.rows import Row
from dokima.corpus.derive import derived, seeds_of

_LISTS = package_toml("paraphrase.toml")
SYNONYMS: dict[str, str] = {a: b for pair in _LISTS["synonyms"] for a, b in (pair, pair[::-1])}
# Code, quotations, links and addresses mean what they say letter for letter.
_LITERAL = re.compile(r"(```.{0,2000}?```|`[^`\n]{1,200}`|\"[^\"\n]{1,200}\"|(?<!\S)\S*(?:://|@)\S*)", re.S)
_PHRASE = re.compile(
    rf"(?<![\w./'’-])(?:{'|'.join(sorted(map(re.escape, SYNONYMS), key=len, reverse=True))})"
    r"(?![\w/('’-]|\.\w)",
    re.I,
)
# Only a whole sentence of two plain clauses, tied by a word that keeps its meaning in either order.
_TIES = "if|when|because|before|after|unless"
_CLAUSE = r"[A-Za-z][A-Za-z' ]{8,120}"
_TRAILING = re.compile(
    rf"(?:^|(?<=[.!?] ))({_CLAUSE}?),? ((?:because|before|after|unless) {_CLAUSE})([.!]|$)"
)
_LEADING = re.compile(rf"(?:^|(?<=[.!?] ))((?:{_TIES}) {_CLAUSE}), (?!then )({_CLAUSE})([.!]|$)", re.I)


def _outside_literals(change: Callable[[str], str], text: str) -> str:
    parts = _LITERAL.split(text)
    return "".join(part if index % 2 else change(part) for index, part in enumerate(parts))


def swap_synonyms(text: str, rng: random.Random) -> str:
    def swap(match: re.Match[str]) -> str:
        word = match[0]
        new = SYNONYMS.get(word.lower())
        if new is None or rng.random() < 0.3:
            return word
        if word.isupper():
            return new.upper()
        return new.capitalize() if word[0].isupper() else new

    return _outside_literals(lambda part: _PHRASE.sub(swap, part), text)


def reorder_clauses(text: str, _: random.Random) -> str:
    def turn(match: re.Match[str]) -> str:
        first, second, stop = match.groups()
        first = first if re.match(r"I\b|.[A-Z]", first) else first[0].lower() + first[1:]
        return f"{second[0].upper()}{second[1:]}{' ' if match.re is _LEADING else ', '}{first}{stop}"

    if _LITERAL.search(text):
        return text
    turned = _LEADING.sub(turn, text, count=1)
    return turned if turned != text else _TRAILING.sub(turn, text, count=1)


def _case(text: str, rng: random.Random) -> str:
    return _outside_literals(str.upper if len(text) < 200 and rng.random() < 0.3 else str.lower, text)


def _punctuation(text: str, rng: random.Random) -> str:
    return text[:-1] + rng.choice(["", "!", "...", "!!"]) if text.endswith(".") else text.removesuffix("?")


# Each with its probability. Prefixes and suffixes come last, so that no other transform reads them.
_TRANSFORMS: tuple[tuple[str, float, Callable[[str, random.Random], str]], ...] = (
    ("reorder", 0.6, reorder_clauses),
    ("synonyms", 0.9, swap_synonyms),
    ("case", 0.2, _case),
    ("punctuation", 0.3, _punctuation),
    ("prefix", 0.35, lambda text, rng: rng.choice(_LISTS["prefixes"]) + text),
    ("suffix", 0.25, lambda text, rng: text + rng.choice(_LISTS["suffixes"])),
)


def variants(text: str, count: int, seed: object) -> dict[str, list[str]]:
    """Up to `count` texts that differ from `text`, each with the names of the transforms that made it."""
    made: dict[str, list[str]] = {}
    rng = seeded_rng("paraphrase", seed, text)
    for _ in range(4 * count):
        variant, applied = text, []
        for name, probability, transform in _TRANSFORMS:
            if rng.random() < probability and (changed := transform(variant, rng)) != variant:
                variant = changed
                applied.append(name)
        if variant != text and variant.strip() and len(made) < count:
            made.setdefault(variant, applied)
        if len(made) == count:
            break
    return made


def paraphrase(rows: Iterable[Row], settings: Paraphrase, seed: int) -> Iterator[Row]:
    for row in seeds_of(rows, settings.seeds, settings.share, "paraphrase", seed):
        for text, applied in variants(row.text, settings.variants, seed).items():
            yield derived(row, text, "paraphrase", transform="paraphrase", steps=applied)
