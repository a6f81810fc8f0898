"""The fast tier's small network: convolutions over word vectors, pooled by their maximum in each window.

Weights and states are whole multiples of a power of two. Their sums are then exact in float32 in any order,
so a text scores the same in any batch and with any matrix library.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dokima.text.layout import MARKS, Indices, Layout
from dokima.text.vectors import Vectors

Matrix = NDArray[np.float32]
REACHES = (1, 2)
"""Each convolution reads a word and the two at this distance from it."""
_HALO = sum(REACHES)
_STATE_STEPS = 32
_BLOCK_WINDOWS = 192  # stays within the processor's cache


class Inputs(NamedTuple):
    vectors: Matrix
    marks: Indices
    owners: Indices


def rounded(weights: Matrix, steps: int) -> Matrix:
    return np.asarray(np.rint(weights * steps) / steps)


def with_neighbours(states: Matrix, owners: Indices, reach: int) -> Matrix:
    """Each word's state between those of its two neighbours, which are zero past the end of its text."""
    wide = np.zeros((len(states), 3, states.shape[1]), np.float32)
    wide[reach:, 0], wide[:, 1], wide[:-reach, 2] = states[:-reach], states, states[reach:]
    edges = np.flatnonzero(owners[reach:] != owners[:-reach])
    wide[edges + reach, 0] = wide[edges, 2] = 0
    return wide.reshape(len(states), 3 * states.shape[1])


def pooled(states: Matrix, starts: Indices, ends: Indices) -> Matrix:
    """Two stretches of the same power of two cover any window, so overlap costs nothing."""
    found, powers = np.zeros((len(starts), states.shape[1]), np.float32), np.frexp(ends - starts)[1] - 1
    for power in range(powers.max(initial=-1) + 1):
        mine, size = np.flatnonzero(powers == power), 2**power
        if len(mine):
            found[mine] = np.maximum(states[starts[mine]], states[ends[mine] - size])
        states = np.maximum(states[:-size], states[size:])
    return found


@dataclass(frozen=True)
class WordNetwork:
    vectors: Vectors
    weights: Mapping[str, Matrix]

    @staticmethod
    def shapes(vector_size: int, width: int, channels: int) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {"words": (vector_size, width), "marks": (MARKS, width)}
        for reach in REACHES:
            shapes |= {f"reach{reach}": (3 * width, width), f"reach{reach}_bias": (width,)}
        return shapes | {"head": (width, channels), "head_bias": (channels,)}

    def inputs(self, layout: Layout, words: slice = slice(None)) -> Inputs:
        return Inputs(self.vectors.of(layout.keys[words]), layout.marks[words], layout.word_owners[words])

    def states(self, inputs: Inputs) -> list[Matrix]:
        """Each word's state before the convolutions, and after each."""
        weights = self.weights
        states = [rounded(inputs.vectors @ weights["words"] + weights["marks"][inputs.marks], _STATE_STEPS)]
        for reach in REACHES:
            sums = with_neighbours(states[-1], inputs.owners, reach) @ weights[f"reach{reach}"]
            sums += weights[f"reach{reach}_bias"]
            state = rounded(np.maximum(sums, 0, out=sums), _STATE_STEPS)
            states.append(state if reach == REACHES[0] else state + states[-1])
        return states

    def head(self, features: Matrix, row: int) -> Matrix:
        return np.asarray(features @ self.weights["head"][:, row] + self.weights["head_bias"][row])

    def logits(self, layout: Layout, row: int) -> Matrix:
        """For each window, on the channel with this number."""
        starts, ends = layout.word_places.searchsorted((layout.starts, layout.ends))
        logits = np.empty(len(starts), np.float32)
        for at in range(0, len(starts), _BLOCK_WINDOWS):
            block = slice(at, at + _BLOCK_WINDOWS)
            first = max(starts[block].min() - _HALO, 0)
            states = self.states(self.inputs(layout, slice(first, ends[block].max() + _HALO)))[-1]
            logits[block] = self.head(pooled(states, starts[block] - first, ends[block] - first), row)
        return logits
