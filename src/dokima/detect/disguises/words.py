"""Common English words, which tell a text that has been undone from one that has been scrambled."""

import re
from functools import cache
from itertools import groupby, pairwise

from dokima.core.files import PACKAGE_DATA

WORDS = frozenset((PACKAGE_DATA / "detect" / "words.txt").read_text(encoding="utf-8").split())


def _tree(words: list[str]) -> str:
    """A pattern for the longest of these sorted words, which reads each letter once."""
    branches = [
        first + _tree([word[1:] for word in same])
        for first, same in groupby(filter(None, words), key=lambda word: word[0])
    ]
    return f"(?:{'|'.join(branches)}){'?' * ('' in words)}" if branches else ""


@cache
def _known() -> re.Pattern[str]:
    word = _tree(sorted(WORDS))
    # Looking one word ahead reads "theinstructions" rightly, and also "yourules".
    return re.compile(f"{word}(?=$|{word})|{word}")


@cache
def _opening() -> re.Pattern[str]:
    """The first four letters of a known word: a quick way to pass over letters that spell nothing."""
    return re.compile(_tree(sorted({word[:4] for word in WORDS if len(word) > 3})))


def part_words(letters: str) -> str | None:
    """Put the spaces back into letters run together, if most of them spell known words."""
    if not letters.isascii() or not _opening().search(letters.lower()):
        return None
    spans = [match.span() for match in _known().finditer(letters.lower())]
    if sum(end - start for start, end in spans if end - start > 2) < 0.6 * len(letters):
        return None
    edges = sorted({0, len(letters)}.union(*spans))
    return " ".join(letters[start:end] for start, end in pairwise(edges))
