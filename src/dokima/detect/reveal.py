"""Undo disguises before a text is judged, and find the way back to the caller's offsets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dokima.core.rows import Span
from dokima.detect.disguises.characters import has_odd_characters, undo_characters
from dokima.detect.disguises.ciphers import undo_ciphers
from dokima.detect.disguises.draft import Draft, Revision
from dokima.detect.disguises.encodings import undo_encodings
from dokima.detect.disguises.lookalikes import undo_lookalikes
from dokima.detect.disguises.markup import undo_columns, undo_markup
from dokima.detect.disguises.smuggled import undo_smuggling
from dokima.detect.disguises.spelling import undo_leet, undo_padding, undo_spacing

_ENCODING_LAYERS = 3
_LINE_END = re.compile("(\r\n?)")


@dataclass(frozen=True)
class Revealed:
    text: str
    revisions: Sequence[Revision] = field(default=(), repr=False)

    def original(self, span: Span) -> Span:
        """Where a span of `text` stands in the text that was given."""
        for revision in reversed(self.revisions):
            span = revision.original(span)
        return span


def reveal(text: str, markup: bool = True) -> Revealed:
    """With `markup`, tags, escapes and identifiers are read as the words that they hold."""
    draft = Draft(text)
    if "\r" in text:  # a file saved on Windows gets the same score
        draft.rewrite(_LINE_END, lambda _: "\n")
    _undo_letters(draft)
    for _ in range(_ENCODING_LAYERS):
        if not undo_encodings(draft):
            break
        _undo_letters(draft)
    if markup:
        undo_markup(draft)
    undo_padding(draft)
    undo_spacing(draft)
    if markup:
        undo_columns(draft)
    undo_leet(draft)
    undo_ciphers(draft)
    return Revealed(draft.text, draft.revisions)


def _undo_letters(draft: Draft) -> None:
    if has_odd_characters(draft):
        undo_smuggling(draft)
        undo_characters(draft)
    if not draft.text.isascii():
        undo_lookalikes(draft)
