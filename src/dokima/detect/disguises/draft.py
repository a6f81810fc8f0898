"""A text under revision, which remembers where each of its characters came from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dokima.core.rows import Span


@dataclass(frozen=True)
class Revision:
    """One text in pieces, and what became of each piece."""

    before: list[str]
    after: list[str]

    @cached_property
    def _edges(self) -> list[memoryview]:
        """Where each piece starts, before and after. A memoryview gives `bisect` plain integers."""
        lengths = (np.fromiter(map(len, ["", *pieces]), np.int64) for pieces in (self.before, self.after))
        return [each.cumsum().data for each in lengths]

    def original(self, span: Span) -> Span:
        """A span that reaches into a rewritten piece takes in all of it."""
        old, new = self._edges
        start, end = span
        first = min(bisect_right(new, start), len(self.after)) - 1
        last = max(bisect_left(new, end) - 1, first)
        return (
            old[first] + (start - new[first] if self.before[first] == self.after[first] else 0),
            old[last + 1] - (new[last + 1] - end if self.before[last] == self.after[last] else 0),
        )


class Draft:
    def __init__(self, text: str) -> None:
        self.revisions: list[Revision] = []
        self._plain: dict[Callable[[str], str], set[str]] = {}
        self._set(text)

    def _set(self, text: str) -> None:
        self.text = text
        self.ascii = text.encode("ascii", "replace")
        """One byte a character. Translating and searching these is far quicker than any pattern."""

    def rewrite(self, pattern: re.Pattern[str], undo: Callable[[str], str]) -> bool:
        """Pass each match through `undo`, and say if any changed. The pattern is one capturing group."""
        return self.revise(pattern.split(self.text), undo)

    def revise(self, pieces: list[str], undo: Callable[[str], str]) -> bool:
        """Pass every second piece of the text through `undo`, and say if any changed."""
        found = pieces[1::2]
        # A hostile text holds half a million pieces, but pieces that short cannot all differ.
        plain = self._plain.setdefault(undo, set())  # left alone under an earlier layer of encoding
        untried = set(found) - plain
        changed = {piece: undone for piece in untried if (undone := undo(piece)) != piece}
        plain |= untried - changed.keys()
        if changed:
            after = pieces.copy()
            after[1::2] = map(changed.get, found, found)
            self.revisions.append(Revision(pieces, after))
            self._set("".join(after))
        return bool(changed)


def byte_classes(classes: dict[str, str], other: str) -> bytes:
    """A table for `bytes.translate`, from each class's sign to its members."""
    signs = {member: sign for sign, members in classes.items() for member in members}
    return "".join(signs.get(chr(code), other) for code in range(256)).encode()
