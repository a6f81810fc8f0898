"""What the fast tier learns from. A text is judged by its worst window, so that is the window that learns."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dokima.core.rows import ATTACK, BENIGN, FORMAT_1_CHANNELS, Row
from dokima.detect.features import Indices, Layout
from dokima.train.examples import Example, channel_for, emphasis

_BATCH = 32
_OTHER_CHANNEL = 0.25


class Batch(NamedTuple):
    row: int
    """The channel's number."""
    examples: Sequence[Example]
    emphases: Sequence[float]


class Lessons(NamedTuple):
    windows: Indices
    labels: Indices
    emphases: NDArray[np.float64]


def _rarity(row: Row) -> float:
    """Little carries over between languages in this tier, and each has few attacks and hard benign rows."""
    return 2 if row.lang not in ("en", None) and (row.label == ATTACK or row.origin != "natural") else 1


def epoch(examples: Sequence[Example], rng: random.Random) -> list[Batch]:
    sizes = Counter((example.row.source, example.label) for example in examples)
    drawn = [(channel_for(example, rng, _OTHER_CHANNEL), example) for example in examples]
    rng.shuffle(drawn)
    batches = []
    for row, channel in enumerate(FORMAT_1_CHANNELS):
        mine = [example for name, example in drawn if name == channel]
        for start in range(0, len(mine), _BATCH):
            some = mine[start : start + _BATCH]
            batches.append(Batch(row, some, [emphasis(e, sizes) * _rarity(e.row) for e in some]))
    rng.shuffle(batches)
    return batches


def _chosen(
    layout: Layout, batch: Batch, logits: NDArray[Any], rng: random.Random
) -> Iterator[tuple[int, int, float]]:
    starts, ends = layout.offsets[layout.starts], layout.offsets[layout.ends]
    bounds = layout.owners.searchsorted(np.arange(len(batch.examples) + 1))
    for example, worth, (low, high) in zip(batch.examples, batch.emphases, pairwise(bounds), strict=True):
        windows = np.arange(low, high)
        if example.label == ATTACK and example.span:
            start, end = example.span
            shared = np.minimum(ends[windows], end) - np.maximum(starts[windows], start)
            fit = shared / (ends[windows] - starts[windows] + end - start - shared)
            yield windows[fit.argmax()], ATTACK, worth
            if len(clean := windows[shared <= 0]):
                yield clean[logits[clean].argmax()], BENIGN, worth
        elif len(windows):
            # The widest window too, now and then, or one telling phrase would be all that is ever learnt.
            widest = windows[(ends[windows] - starts[windows]).argmax()]
            yield widest if rng.random() < 0.3 else windows[logits[windows].argmax()], example.label, worth


def lessons(layout: Layout, batch: Batch, logits: NDArray[Any], rng: random.Random) -> Lessons:
    return Lessons(*map(np.array, zip(*_chosen(layout, batch, logits, rng), strict=True)))
