"""Which rows teach, which choose, and how a row is shown to a model."""

import math
import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dokima.core.errors import DokimaError
from dokima.core.progress import track
from dokima.core.rows import ATTACK, Channel, Row, Span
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
    text: str
    label: int
    channel: Channel
    span: Span | None
    """What was planted. In an attack, the rest is known to be benign."""
    row: Row
    in_both: bool
    """Whether the label holds on the other channel too."""


def _example(row: Row, prompt_attacks: Collection[str]) -> Example:
    row = replace(row, channel="prompt") if row.channel == "tool" else row
    # An attack from the user is one inside a document as well, and a user may paste a clean document.
    in_both = (row.label == ATTACK) == (row.channel == "prompt") or row.seed in prompt_attacks
    if not row.spans:
        return Example(reveal(row.text).text, row.label, row.channel, None, row, in_both)
    start, end = row.spans[0]
    before, inside, after = (
        reveal(part).text for part in (row.text[:start], row.text[start:end], row.text[end:])
    )
    span = len(before), len(before + inside)
    return Example(before + inside + after, row.label, row.channel, span, row, in_both)


def examples_of(rows: Sequence[Row]) -> list[Example]:
    """With disguises undone, as the detector will see them."""
    prompt_attacks = {row.id for row in rows if (row.label, row.channel) == (ATTACK, "prompt")}
    examples = (_example(row, prompt_attacks) for row in track(rows, "Examples"))
    return [example for example in examples if example.text.strip()]


def channel_for(example: Example, rng: random.Random, share: float) -> Channel:
    """Now and then the other channel, if the label holds there."""
    if example.in_both and rng.random() < share:
        return "document" if example.channel == "prompt" else "prompt"
    return example.channel


def emphasis(example: Example, sizes: Mapping[tuple[str | None, int], int]) -> float:
    """How much an example counts. Variety beats volume: a large source and a mere variant count less."""
    variant = example.row.provenance.get("transform") in ("paraphrase", "obfuscate")
    return (0.3 if variant else 1) * min(2.0, math.pow(4000 / sizes[example.row.source, example.label], 0.25))
