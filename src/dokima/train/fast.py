"""Fitting the fast tier. A text is judged by its worst window, so that is the window that learns."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save
from scipy.special import expit

from dokima.core.progress import track
from dokima.core.rows import ATTACK, BENIGN, CHANNELS
from dokima.core.sweep import FastTrial
from dokima.detect.fast import FastScorer, window_sums
from dokima.detect.features import BITS, Indices, Layout, lay_out
from dokima.detect.model import TIER_FILES
from dokima.train.examples import Example, channel_for, emphasis

_BATCH = 32
_OTHER_CHANNEL = 0.25
_SHARED = len(CHANNELS)  # the row of weights that both channels add to their own


def _lessons(
    layout: Layout, batch: Sequence[Example], logits: NDArray[np.float64], rng: random.Random
) -> Iterator[tuple[int, int, int]]:
    """Windows to learn from, each with its label and its example."""
    starts, ends = layout.offsets[layout.starts], layout.offsets[layout.ends]
    bounds = layout.owners.searchsorted(np.arange(len(batch) + 1))
    for number, (example, (low, high)) in enumerate(zip(batch, pairwise(bounds), strict=True)):
        windows = np.arange(low, high)
        if example.label == ATTACK and example.span:
            start, end = example.span
            shared = np.minimum(ends[windows], end) - np.maximum(starts[windows], start)
            fit = shared / (ends[windows] - starts[windows] + end - start - shared)
            yield windows[fit.argmax()], ATTACK, number
            if len(clean := windows[shared <= 0]):
                yield clean[logits[clean].argmax()], BENIGN, number
        elif len(windows):
            # The widest window too, now and then, or one telling phrase would be all that is ever learnt.
            widest = windows[(ends[windows] - starts[windows]).argmax()]
            yield widest if rng.random() < 0.3 else windows[logits[windows].argmax()], example.label, number


def _features(layout: Layout, window: int) -> Indices:
    start, end = layout.starts[window], layout.ends[window]
    low, high = layout.word_places.searchsorted((start, end))
    return np.concatenate(
        (layout.grams[:, start:end].ravel(), layout.words[:, low:high].ravel()), dtype=np.int64
    )


def _epoch(examples: Sequence[Example], rng: random.Random) -> list[tuple[int, list[Example]]]:
    drawn = [(channel_for(example, rng, _OTHER_CHANNEL), example) for example in examples]
    rng.shuffle(drawn)
    batches = []
    for row, channel in enumerate(CHANNELS):
        mine = [example for name, example in drawn if name == channel]
        batches += [(row, mine[start : start + _BATCH]) for start in range(0, len(mine), _BATCH)]
    rng.shuffle(batches)
    return batches


def fit_fast(examples: Sequence[Example], trial: FastTrial, seed: int) -> FastScorer:
    """Logistic loss by AdaGrad, with features dropped at random so that no few of them carry a verdict."""
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    parts = np.zeros((len(CHANNELS) + 1, 2**BITS), np.float32)
    squares = np.full_like(parts, trial.damping)
    weights, bias = np.zeros((len(CHANNELS), 2**BITS), np.float32), np.full(len(CHANNELS), -1.0)
    sizes = Counter((example.row.source, example.label) for example in examples)
    batches = [batch for _ in range(trial.epochs) for batch in _epoch(examples, rng)]
    for row, batch in track(batches, "Batches"):
        layout = lay_out([example.text for example in batch])
        lessons = list(_lessons(layout, batch, window_sums(layout, weights[row]), rng))
        windows, labels, numbers = map(list, zip(*lessons, strict=True))
        found = [_features(layout, window) for window in windows]
        features, lesson = np.concatenate(found), np.arange(len(found)).repeat([len(f) for f in found])
        stays = noise.random(len(features)) >= trial.dropout
        features, lesson = features[stays], lesson[stays]
        values = 1 / (layout.norms[windows] * (1 - trial.dropout))
        logits = np.bincount(lesson, weights[row, features], len(found)) * values + bias[row]
        errors = (expit(logits) - labels) * [emphasis(batch[number], sizes) for number in numbers]
        touched, place = np.unique(features, return_inverse=True)
        gradient = np.bincount(place, (errors * values)[lesson])
        for part, rate in ((row, trial.learning_rate / 2), (_SHARED, trial.learning_rate)):
            squares[part, touched] += gradient**2
            parts[part, touched] -= rate * gradient / np.sqrt(squares[part, touched])
        weights[:, touched] = parts[:_SHARED, touched] + parts[_SHARED, touched]
        bias[row] -= 0.005 * errors.sum()
    return FastScorer(weights, bias)


def export_fast(scorer: FastScorer, folder: Path) -> None:
    scale = max(float(np.abs(scorer.weights).max()), 1e-9) / 2047  # 12 bits: the file then compresses well
    stored = {"weights": np.rint(scorer.weights / scale).astype(np.int16), "bias": scorer.bias}
    (folder / TIER_FILES["fast"][0]).write_bytes(save({**stored, "scale": np.array([scale])}))
