"""Logistic regression by stochastic gradient descent, with Bottou's schedule and classes weighing the same.

The weights are those of scikit-learn's `SGDClassifier(random_state=0)`, with which the limits of the stop
rule and the gates were set. That library takes longer to import than a small audit takes to run.
"""

import math
from typing import Any

import numpy as np

from dokima.group.compiled import Array, kernel, step

_INVERSE_PENALTY = 10  # known as C
_BIAS_RATE = 0.01  # the bias is in every row and a feature in few, so it must learn more slowly
_SEED, _LOW_32, _LOW_31 = 398_764_591, 2**32 - 1, 2**31 - 1


@step
def _shuffle(order: Array) -> None:
    """Fisher and Yates's, drawing from Marsaglia's xorshift."""
    state = _SEED
    for place in range(len(order) - 1):
        state ^= (state << 13) & _LOW_32
        state ^= state >> 17
        state ^= (state << 5) & _LOW_32
        other = place + (state & _LOW_31) % (len(order) - place)
        order[place], order[other] = order[other], order[place]


@kernel
def _descend(
    matrix: tuple[Array, Array, Array], labels: Array, pulls: Array, order: Array, epochs: int, sums: Array
) -> tuple[float, float]:
    """The weights are `sums` over a clock that each step advances, which shrinks them all at no cost.

    Returns the clock and the bias.
    """
    values, columns, offsets = matrix
    clock, bias = (_INVERSE_PENALTY * len(order)) ** 0.75 - 1, 0.0
    for _ in range(epochs):
        _shuffle(order)
        for row in order:
            cells, product = range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])), 0.0
            for cell in cells:
                product += sums[np.uint32(columns[cell])] * values[cell]
            error = labels[row] - 1 / (1 + math.exp(-product / clock - bias))
            change = np.float32(error * pulls[labels[row]])
            for cell in cells:
                sums[np.uint32(columns[cell])] += change * values[cell]
            clock += 1
            bias += _BIAS_RATE * float(change) / clock
    return clock, bias


def fit_logistic(matrix: Any, labels: Array, epochs: int) -> tuple[Array, float]:
    """Weights and bias for a sparse matrix. It runs on one thread, so they are the same every time."""
    rows, width = matrix.shape
    class_weights = rows / (2 * np.bincount(labels))
    pulls, sums = _INVERSE_PENALTY * rows * class_weights, np.zeros(width, np.float32)
    # Always the same types, so that one compiled version serves.
    values, columns = np.asarray(matrix.data, np.float32), np.asarray(matrix.indices, np.int32)
    arrays = values, columns, matrix.indptr.astype(np.int64)
    clock, bias = _descend(arrays, labels, pulls, np.arange(rows), epochs, sums)
    return sums / clock, bias
