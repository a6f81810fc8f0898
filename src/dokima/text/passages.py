"""Cutting a document into passages that do not overlap."""

import re
from collections.abc import Iterator
from typing import Any

# Places to cut, best first.
_BREAKS = tuple(map(re.compile, (r"\n[ \t]*\n", r"[.!?][\"'”’)]?\s|[。！？।]", r"\n", r"\s")))


def ends_of(whole: Any, size: int) -> Any:
    """The first and last so many characters of a text, or items of a list."""
    return whole if len(whole) <= 2 * size else whole[:size] + whole[-size:]


def _end(text: str, start: int, least: int, most: int, aim: int) -> int:
    for pattern in _BREAKS:
        ends = [match.end() for match in pattern.finditer(text, start + least, start + most)]
        if ends:
            return min(ends, key=lambda end: abs(end - start - aim))
    return start + most


def passages(text: str, least: int, most: int) -> Iterator[str]:
    """Stripped slices, in order, of at most `most` characters. Together they hold all the text."""
    start = count = 0
    while start < len(text):
        # The golden ratio spreads the lengths evenly, so that no one length marks a source.
        count += 1
        aim = least + int((most - least) * ((len(text) + count) * 0.618034 % 1) ** 2)
        rest = len(text) - start
        end = len(text) if rest <= min(aim + least, most) else _end(text, start, least, most, aim)
        if passage := text[start:end].strip():
            yield passage
        start = end
