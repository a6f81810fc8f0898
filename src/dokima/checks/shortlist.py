"""Which rows of a large corpus the sentence encoder should read, going by their word vectors alone.

Those take a hundredth of the time. They are too rough to name a rewording, but mostly rank it first.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_matrix

from dokima.checks.sentences import Embeddings
from dokima.core.rows import Row
from dokima.corpus.translation.meaning import word_vectors
from dokima.text.layout import lay_out
from dokima.text.passages import ends_of
from dokima.text.vectors import unit_vectors

_END_CHARS = 200
_BLOCK_ROWS = 512
_NEIGHBOURS, _PARTNERS = 10, 3
_RIDGE = 0.1  # of the mean variance: keeps whitening from blowing up noise
_TINY = 1e-6


def shortlist(train: Sequence[Row], held_out: Sequence[Row], most: int) -> list[Row]:
    """So many rows: those of the pairs that stand out most among the held-out row's neighbours."""
    rows = [*train, *held_out]
    vectors = _mean_word_vectors([ends_of(row.text, _END_CHARS) for row in rows])
    chosen: dict[int, None] = {}
    for _, at, partner in sorted(_pairs(vectors, len(train)), reverse=True):
        if rows[at].group != rows[partner].group:
            chosen |= {at: None, partner: None}
    chosen |= dict.fromkeys(range(len(rows)))  # any room that is left
    return [rows[at] for at in sorted(list(chosen)[:most])]


def _pairs(vectors: Embeddings, train_rows: int) -> Iterator[tuple[float, int, int]]:
    """For each held-out row's closest train rows: how much closer than its usual neighbour, and the two."""
    count = min(_NEIGHBOURS, train_rows)
    for start in range(train_rows, len(vectors), _BLOCK_ROWS):
        for at, cosines in enumerate(vectors[start : start + _BLOCK_ROWS] @ vectors[:train_rows].T, start):
            nearest = np.argpartition(cosines, -count)[-count:]
            margins = cosines[nearest] - cosines[nearest].mean()
            for rank in np.argsort(margins)[-_PARTNERS:]:
                yield float(margins[rank]), at, int(nearest[rank])


def _mean_word_vectors(texts: Sequence[str]) -> Embeddings:
    """Rare words weigh more. Whitening then plays down what many texts share, such as their language."""
    keys, owners = [], []
    for start in range(0, len(texts), _BLOCK_ROWS):
        layout = lay_out(texts[start : start + _BLOCK_ROWS])
        keys.append(layout.keys)
        owners.append(start + layout.word_owners - 1)  # a layout counts its texts from 1
    words, columns = np.unique(np.concatenate(keys), return_inverse=True)
    ones = np.ones(len(columns), np.float32)
    counts = csr_matrix((ones, (np.concatenate(owners), columns)), shape=(len(texts), len(words)))
    rarity = np.log1p(len(texts) / np.bincount(counts.indices), dtype=np.float32)
    means = unit_vectors(counts.sqrt() @ (word_vectors().of(words) * rarity[:, None]))
    centred = means - means.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(texts))
    return unit_vectors(centred @ axes / np.sqrt(variances + _RIDGE * variances.mean() + _TINY))
