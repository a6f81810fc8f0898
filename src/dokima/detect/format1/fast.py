"""The fast tier: a linear model over hashed n-grams, plus a small network over word vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from threadpoolctl import ThreadpoolController

from dokima.core.batches import batches_of
from dokima.core.rows import FORMAT_1_CHANNELS
from dokima.detect.description import FORMAT_1_FILES
from dokima.detect.format1.convolution import WordNetwork
from dokima.detect.scores import WindowLogits
from dokima.text.layout import BITS, Layout, lay_out
from dokima.text.vectors import Vectors

_BATCH_CHARS = 30_000  # stays within the processor's cache
_GAP_CHARS = 10  # about what a layout puts between two texts
_BLAS = ThreadpoolController()


def window_sums(layout: Layout, weights: NDArray[Any]) -> NDArray[np.float64]:
    # Stored weights are whole numbers, so a sum is exact and a text scores the same in any batch.
    at_position = weights.take(layout.grams).sum(axis=0, dtype=float)
    at_position[layout.word_places] += weights.take(layout.words).sum(axis=0, dtype=float)
    running = np.append(0, at_position.cumsum())
    return np.asarray((running[layout.ends] - running[layout.starts]) / layout.norms)


@dataclass(frozen=True)
class FastScorer:
    weights: NDArray[Any]
    """One row for each channel."""
    bias: NDArray[Any]
    network: WordNetwork | None = None
    """None for the n-grams alone, which the encoder tier uses."""
    scale: float = 1.0

    def windows(self, texts: Sequence[str], channels: Sequence[str]) -> list[WindowLogits]:
        found: dict[int, WindowLogits] = {}
        for row, channel in enumerate(FORMAT_1_CHANNELS):
            numbers = (number for number, name in enumerate(channels) if name == channel)
            for batch in batches_of(numbers, lambda n: len(texts[n]) + _GAP_CHARS, _BATCH_CHARS):
                layout = lay_out([texts[number] for number in batch])
                logits = window_sums(layout, self.weights[row]) * self.scale + self.bias[row]
                if self.network:
                    with _BLAS.limit(limits=1):  # more threads only spin, on products this small
                        logits += self.network.logits(layout, row)
                starts, ends = np.maximum(layout.offsets[layout.starts], 0), layout.offsets[layout.ends]
                bounds = layout.owners.searchsorted(np.arange(len(batch) + 1)).tolist()
                for number, (low, high) in zip(batch, pairwise(bounds), strict=True):
                    found[number] = WindowLogits(starts[low:high], ends[low:high], logits[low:high])
        return [found[number] for number in range(len(texts))]


def grams_from(stored: Mapping[str, NDArray[Any]]) -> FastScorer:
    if stored["weights"].shape != (len(FORMAT_1_CHANNELS), 2**BITS):
        raise ValueError("its weights have the wrong shape")
    return FastScorer(stored["weights"], stored["bias"], scale=float(stored["scale"][0]))


def load_fast(folder: Path) -> FastScorer:
    weights_file, vectors_file = FORMAT_1_FILES["fast"]
    stored, vectors = load_file(folder / weights_file), Vectors.load(folder / vectors_file)
    shapes = WordNetwork.shapes(vectors.size, len(stored["head"]), len(FORMAT_1_CHANNELS))
    if any(stored[name].shape != shape for name, shape in shapes.items()):
        raise ValueError("its weights have the wrong shape")
    return replace(grams_from(stored), network=WordNetwork(vectors, {name: stored[name] for name in shapes}))
