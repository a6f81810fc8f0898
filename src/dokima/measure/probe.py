"""The probe: a cheap character n-gram classifier that learns whatever a corpus makes easiest to learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dokima.core.arrays import distinct
from dokima.core.batches import batches_of
from dokima.core.hashing import digest
from dokima.core.rows import Row
from dokima.measure.metrics import Floats

_BITS = 18
_SHORTEST, _LONGEST = 3, 5
# A long text is represented by its lowest-numbered n-grams: an even sample of the whole of it, and the
# same sample in every text. That bounds the matrix at 8 kB a row without cutting any text short.
_MOST_NGRAMS = 1024
_MIX = np.uint32(0x9E3779B1)
_BATCH_CHARS, _BATCH_TEXTS = 2**15, 2**12  # a batch stays in the cache, and its cells fit 32 bits
_EPOCHS = 5
_FEWEST_STEPS = 20_000  # a small corpus gets more epochs


def _ngrams(texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """The distinct columns that each text's n-grams are hashed to, end to end, and how many each text has."""
    letters = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    owners = np.repeat(np.arange(len(texts), dtype=np.uint32) << _BITS, list(map(len, texts)))
    hashes, by_size = letters * _MIX, []
    for size in range(2, _LONGEST + 1):
        hashes = (hashes[:-1] ^ letters[size - 1 :]) * _MIX  # each n-gram takes in its next letter
        if size >= _SHORTEST:
            of_first, of_last = owners[: len(hashes)], owners[size - 1 :]
            by_size.append((of_first | hashes >> (32 - _BITS))[of_first == of_last])
    cells = distinct(np.concatenate(by_size))  # by text, which is in the high bits, and then by column
    bounds = cells.searchsorted(np.arange(len(texts) + 1, dtype=np.uint32) << _BITS)
    counts = np.diff(bounds)
    ranks = np.arange(len(cells)) - np.repeat(bounds[:-1], counts)
    columns = cells[ranks < _MOST_NGRAMS] & (2**_BITS - 1)
    return columns.astype(np.int32), np.minimum(counts, _MOST_NGRAMS)


def features(rows: Sequence[Row]) -> Any:
    """A sparse matrix of the n-grams present, with each row of length 1."""
    from scipy.sparse import csr_matrix

    spaced = (f" {' '.join(row.text.casefold().split())} " for row in rows)
    batches = list(map(_ngrams, batches_of(spaced, len, _BATCH_CHARS, _BATCH_TEXTS))) or [_ngrams([])]
    columns, counts = map(np.concatenate, zip(*batches, strict=True))
    values = np.repeat(np.maximum(counts, 1).astype(np.float32) ** -0.5, counts)
    return csr_matrix((values, columns, np.append(0, counts.cumsum())), shape=(len(rows), 2**_BITS))


def shuffled(rows: Sequence[Row]) -> list[Row]:
    """An order that depends on content alone. Any prefix of it is a fair sample."""
    return sorted(rows, key=lambda row: digest(row.label, row.channel, row.text))


@dataclass(frozen=True)
class Probe:
    weights: NDArray[np.float32]
    bias: float

    @classmethod
    def fit(cls, rows: Sequence[Row]) -> Self:
        """The rows must hold both classes. Their order does not matter."""
        ordered = shuffled(rows)
        return cls.fit_features(features(ordered), [row.label for row in ordered])

    @classmethod
    def fit_features(cls, matrix: Any, labels: Sequence[int]) -> Self:
        from dokima.measure.descent import fit_logistic

        epochs = max(_EPOCHS, _FEWEST_STEPS // len(labels))
        return cls(*fit_logistic(matrix, np.array(labels, np.int64), epochs))

    def score(self, rows: Sequence[Row]) -> Floats:
        """Logits: higher for attacks."""
        return self.score_features(features(rows))

    def score_features(self, matrix: Any) -> Floats:
        return np.asarray(matrix @ self.weights + self.bias, dtype=float)
