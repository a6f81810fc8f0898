"""Word vectors, two bits to a number, found by a hash of a word's first letters."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from dokima.text.layout import ENDING_BITS, Hashes

# The best four levels for a normal variable (Max 1960), to the nearest sixteenth.
LEVELS = np.array([-1.5, -0.4375, 0.4375, 1.5], np.float32)
SHIFTS = np.array([0, 2, 4, 6], np.uint8)
_UNPACKED = LEVELS[np.arange(256)[:, None] >> SHIFTS & 3]


def unit_vectors(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each row at length 1. A row of zeros stays so."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6))


@dataclass(frozen=True)
class Vectors:
    keys: Hashes
    """Sorted, so that the words of one stem lie together."""
    packed: NDArray[np.uint8]

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = load_file(path)
        return cls(stored["keys"], stored["packed"])

    @property
    def size(self) -> int:
        return len(SHIFTS) * int(self.packed.shape[1])

    def of(self, keys: Hashes) -> NDArray[np.float32]:
        """An unknown word borrows from one with its stem. If there is none, its vector is zero."""
        rows = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        rows -= (self.keys[rows] ^ keys) >> ENDING_BITS > 0
        vectors = _UNPACKED.take(self.packed.take(rows, axis=0), axis=0).reshape(len(keys), self.size)
        vectors[(self.keys[rows] ^ keys) >> ENDING_BITS > 0] = 0
        return np.asarray(vectors)
