"""Which rows teach, which choose, and how a row is shown to a model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dokima.core.errors import DokimaError
from dokima.core.progress import track
from dokima.core.rows import Row, Span
from dokima.detect.reveal import reveal


@dataclass(frozen=True)
class Parts:
    train: list[Row]
    validation: list[Row]
    held_out: list[Row]
    """From sources that no model trains on: the nearest thing to external text that may be tuned on."""
    test: list[Row]

    @property
    def choosing(self) -> list[Row]:
        return self.validation + self.held_out


def divide(rows: Sequence[Row], hold_out: Collection[str]) -> Parts:
    parts = Parts([], [], [], [])
    for row in rows:
        if row.split == "test":
            parts.test.append(row)
        elif row.source in hold_out:
            parts.held_out.append(row)
        elif row.split == "val":
            parts.validation.append(row)
        elif row.provenance.get("carrier_source") not in hold_out:
            parts.train.append(row)
    if len({row.label for row in parts.train}) < 2:
        raise DokimaError("Without the sources in sweep.hold_out, the train split lacks a class.")
    return parts


class Example(NamedTuple):
    """A row with its disguises undone, as the detector will see it."""

    text: str
    span: Span | None
    """What was inserted. In an attack, the rest is known to be benign."""
    row: Row


def revealed_around(text: str, span: Span) -> tuple[str, Span]:
    start, end = span
    before, inside, after = (reveal(part).text for part in (text[:start], text[start:end], text[end:]))
    return before + inside + after, (len(before), len(before + inside))


def _example(row: Row) -> Example:
    if row.spans:
        return Example(*revealed_around(row.text, row.spans[0]), row)
    return Example(reveal(row.text).text, None, row)


def examples_of(rows: Sequence[Row]) -> list[Example]:
    examples = map(_example, track(rows, "Examples"))
    return [example for example in examples if example.text.strip()]
