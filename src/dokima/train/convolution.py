"""Fitting the fast tier's small network. Its gradients are written out, so that this needs no torch."""

import random
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from dokima.core.progress import track
from dokima.core.rows import FORMAT_1_CHANNELS
from dokima.core.sweep import FastTrial
from dokima.detect.convolution import REACHES, Convolution, Inputs, Matrix, pooled, with_neighbours
from dokima.detect.features import Indices, lay_out
from dokima.detect.words import Vectors
from dokima.train.examples import Example
from dokima.train.lessons import epoch, lessons

_RATE, _WARM_STEPS = 3e-3, 50
_WORDS_DROPPED = 0.1


def gradients(
    network: Convolution, inputs: Inputs, states: Sequence[Matrix], peaks: Indices, errors: Matrix
) -> dict[str, Matrix]:
    """For each lesson, `peaks` holds the word where each feature peaked, and `errors` the loss's slope."""
    weights, features = network.weights, np.arange(peaks.shape[1])
    found = {"head": states[-1][peaks, features].T @ errors, "head_bias": errors.sum(0)}
    slope = np.zeros_like(states[-1])
    np.add.at(slope, (peaks, features), errors @ weights["head"].T)
    for layer, reach in reversed(list(enumerate(REACHES))):
        name, before = f"reach{reach}", states[layer]
        inner = slope * (states[layer + 1] > (before if layer else 0))
        found[name] = with_neighbours(before, inputs.owners, reach).T @ inner
        found[f"{name}_bias"] = inner.sum(0)
        mirrored: Matrix = np.concatenate([part.T for part in np.split(weights[name], 3)[::-1]])
        slope = np.asarray(with_neighbours(inner, inputs.owners, reach) @ mirrored + (slope if layer else 0))
    marks = np.eye(len(weights["marks"]), dtype=np.float32)[inputs.marks]
    return found | {"words": inputs.vectors.T @ slope, "marks": marks.T @ slope}


def fit_convolution(
    examples: Sequence[Example], vectors: Vectors, trial: FastTrial, seed: int
) -> Convolution:
    """Logistic loss by AdamW, with words dropped and vectors blurred so that near words read alike."""
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    weights = {
        name: (len(shape) > 1) * noise.standard_normal(shape, np.float32) / (3 * shape[0]) ** 0.5
        for name, shape in Convolution.shapes(vectors.size, trial.width, len(FORMAT_1_CHANNELS)).items()
    }
    means, squares = ({name: np.zeros_like(value) for name, value in weights.items()} for _ in range(2))
    blur = trial.blur * noise.standard_normal((8192, vectors.size), np.float32)
    network, batches = (
        Convolution(vectors, weights),
        [b for _ in range(trial.epochs) for b in epoch(examples, rng)],
    )
    for step, batch in enumerate(track(batches, "Batches for the network"), 1):
        layout = lay_out([example.text for example in batch.examples])
        inputs = network.inputs(layout)
        if not (words := len(inputs.vectors)):
            continue
        inputs.vectors[:] += blur[noise.integers(len(blur), size=words)]
        inputs.vectors[noise.random(words) < _WORDS_DROPPED] = 0
        states = network.states(inputs)
        starts, ends = layout.word_places.searchsorted((layout.starts, layout.ends))
        logits = network.head(pooled(states[-1], starts, ends), batch.row)
        windows, labels, emphases = lessons(layout, batch, logits, rng)
        peaks = np.zeros((len(windows), trial.width), np.int64)
        errors = np.zeros((len(windows), len(FORMAT_1_CHANNELS)), np.float32)
        for at, window in enumerate(windows):
            if starts[window] < ends[window]:
                peaks[at] = starts[window] + states[-1][starts[window] : ends[window]].argmax(0)
                errors[at, batch.row] = (expit(logits[window]) - labels[at]) * emphases[at] / len(windows)
        rate = _RATE * min(step / _WARM_STEPS, 1 - (step - 1) / len(batches))
        for name, gradient in gradients(network, inputs, states, peaks, errors).items():
            means[name] += 0.1 * (gradient - means[name])
            squares[name] += max(0.001, 1 / step) * (gradient**2 - squares[name])
            weights[name] -= rate * (
                means[name] / (np.sqrt(squares[name]) + 1e-8) + trial.decay * weights[name]
            )
    return network
