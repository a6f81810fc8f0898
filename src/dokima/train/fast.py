"""Fitting the fast tier. Its two parts learn apart: together, the n-grams would leave the network nothing."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save
from scipy.special import expit
from threadpoolctl import threadpool_limits

from dokima.core.files import PACKAGE_DATA
from dokima.core.progress import track
from dokima.core.rows import FORMAT_1_CHANNELS
from dokima.core.sweep import FastTrial
from dokima.detect.convolution import rounded
from dokima.detect.fast import FastScorer, window_sums
from dokima.detect.features import BITS, Indices, Layout, lay_out
from dokima.detect.model import TIER_FILES
from dokima.detect.words import Vectors
from dokima.train.convolution import fit_convolution
from dokima.train.examples import Example
from dokima.train.lessons import epoch, lessons

SHIPPED_VECTORS = PACKAGE_DATA / "models" / "fast" / TIER_FILES["fast"][1]
_SHARED = len(FORMAT_1_CHANNELS)  # the row of weights that both channels add to their own
_RATE, _DAMPING = 0.5, 0.01


def _features(layout: Layout, window: int) -> Indices:
    start, end = layout.starts[window], layout.ends[window]
    low, high = layout.word_places.searchsorted((start, end))
    return np.concatenate(
        (layout.grams[:, start:end].ravel(), layout.words[:, low:high].ravel()), dtype=np.int64
    )


def fit_grams(examples: Sequence[Example], trial: FastTrial, seed: int) -> FastScorer:
    """Logistic loss by AdaGrad, with features dropped at random so that no few of them carry a verdict."""
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    parts = np.zeros((len(FORMAT_1_CHANNELS) + 1, 2**BITS), np.float32)
    squares = np.full_like(parts, _DAMPING)
    weights, bias = (
        np.zeros((len(FORMAT_1_CHANNELS), 2**BITS), np.float32),
        np.full(len(FORMAT_1_CHANNELS), -1.0),
    )
    for batch in track([b for _ in range(trial.epochs) for b in epoch(examples, rng)], "Batches for n-grams"):
        layout, row = lay_out([example.text for example in batch.examples]), batch.row
        windows, labels, emphases = lessons(layout, batch, window_sums(layout, weights[row]), rng)
        found = [_features(layout, window) for window in windows]
        features, lesson = np.concatenate(found), np.arange(len(found)).repeat([len(f) for f in found])
        stays = noise.random(len(features)) >= trial.dropout
        features, lesson = features[stays], lesson[stays]
        values = 1 / (layout.norms[windows] * (1 - trial.dropout))
        logits = np.bincount(lesson, weights[row, features], len(found)) * values + bias[row]
        errors = (expit(logits) - labels) * emphases
        touched, place = np.unique(features, return_inverse=True)
        gradient = np.bincount(place, (errors * values)[lesson])
        for part, rate in ((row, _RATE / 2), (_SHARED, _RATE)):
            squares[part, touched] += gradient**2
            parts[part, touched] -= rate * gradient / np.sqrt(squares[part, touched])
        weights[:, touched] = parts[:_SHARED, touched] + parts[_SHARED, touched]
        bias[row] -= 0.005 * errors.sum()
    return FastScorer(trial.linear_share * weights, trial.linear_share * bias)


def fit_fast(examples: Sequence[Example], trial: FastTrial, seed: int) -> FastScorer:
    grams = fit_grams(examples, trial, seed)
    with threadpool_limits(1):  # the same weights on any number of cores
        network = fit_convolution(examples, Vectors.load(SHIPPED_VECTORS), trial, seed)
    return replace(grams, network=network)


def stored_grams(scorer: FastScorer) -> dict[str, NDArray[Any]]:
    scale = max(float(np.abs(scorer.weights).max()), 1e-9) / 2047  # 12 bits: the file then compresses well
    weights = np.rint(scorer.weights / scale).astype(np.int16)
    return {"weights": weights, "bias": scorer.bias, "scale": np.array([scale])}


def export_fast(scorer: FastScorer, folder: Path) -> None:
    assert scorer.network
    network = {name: rounded(value) for name, value in scorer.network.weights.items()}
    weights_file, vectors_file = TIER_FILES["fast"]
    (folder / weights_file).write_bytes(save(stored_grams(scorer) | network))
    (folder / vectors_file).write_bytes(save(vars(scorer.network.vectors)))
