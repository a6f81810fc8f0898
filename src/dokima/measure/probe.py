"""The probe: a cheap character n-gram classifier that learns whatever a corpus makes easiest to learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dokima.core.hashing import digest
from dokima.core.rows import Row
from dokima.measure.metrics import Floats

_BITS = 18
_SHORTEST, _LONGEST = 3, 5
# A long text is represented by its lowest-numbered n-grams: an even sample of the whole of it, and the
# same sample in every text. That bounds the matrix at 8 kB a row without cutting any text short.
_MOST_NGRAMS = 1024
_MIX = np.uint32(0x9E3779B1)
_EPOCHS = 5
_FEWEST_STEPS = 20_000  # a small corpus gets more epochs


def _ngrams(text: str) -> NDArray[np.int32]:
    """The distinct columns that the text's n-grams are hashed to."""
    spaced = f" {' '.join(text.casefold().split())} "
    letters = np.frombuffer(spaced.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    hashes, by_size = letters * _MIX, []
    for size in range(2, _LONGEST + 1):
        hashes = (hashes[:-1] ^ letters[size - 1 :]) * _MIX  # each n-gram takes in its next letter
        if size >= _SHORTEST:
            by_size.append(hashes)
    columns = np.sort(np.concatenate(by_size) >> np.uint32(32 - _BITS))
    is_first = np.ones(len(columns), dtype=bool)
    is_first[1:] = columns[1:] != columns[:-1]
    return columns[is_first][:_MOST_NGRAMS].astype(np.int32)


def features(rows: Sequence[Row]) -> Any:
    """A sparse matrix of the n-grams present, with each row of length 1."""
    from scipy.sparse import csr_matrix

    columns = [_ngrams(row.text) for row in rows]
    counts = np.array([len(found) for found in columns], dtype=np.intp)
    values = np.repeat(np.maximum(counts, 1).astype(np.float32) ** -0.5, counts)
    indices = np.concatenate([np.empty(0, np.int32), *columns])
    return csr_matrix((values, indices, np.append(0, counts.cumsum())), shape=(len(rows), 2**_BITS))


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
        from sklearn.linear_model import SGDClassifier

        # Stochastic descent runs on one thread and calls no BLAS, so the weights are the same every time.
        model = SGDClassifier(
            loss="log_loss",
            alpha=0.1 / len(labels),  # as C=10 in plain logistic regression
            class_weight="balanced",
            max_iter=max(_EPOCHS, _FEWEST_STEPS // len(labels)),
            tol=None,
            random_state=0,
        ).fit(matrix, labels)
        return cls(model.coef_[0], float(model.intercept_[0]))

    def score(self, rows: Sequence[Row]) -> Floats:
        """Logits: higher for attacks."""
        return self.score_features(features(rows))

    def score_features(self, matrix: Any) -> Floats:
        return np.asarray(matrix @ self.weights + self.bias, dtype=float)
