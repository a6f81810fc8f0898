"""A short cut through clusters of near-copies, where comparing each query with each target is quadratic.

In a dense MinHash bucket every row is tried against one row of the other side. Those that match need no
further partner, so the exact search that follows skips the pairs among them.
"""

from collections.abc import Callable

import numpy as np

from dokima.group.compiled import Array, kernel
from dokima.group.minhash import sign
from dokima.group.shingles import Scratch, Texts, count_shared, read_set, scratch_for

Score = Callable[[Array, Array, Array], Array]
"""From the shared shingles and the sizes of queries and targets to scores, which are 0 for no match."""

_DENSE_ROWS = 50  # on each side of a bucket
_BANDS = 8


@kernel
def _compare(texts: Texts, queries: Array, targets: Array, held: Scratch, spare: Scratch, out: Array) -> None:
    for at in range(len(queries)):
        out[1, at], mask = read_set(texts, queries[at], held)
        out[0, at], out[2, at] = count_shared(texts, targets[at], spare, held.table, mask)


def partners_in_dense_buckets(texts: Texts, sides: Array, score: Score) -> tuple[Array, Array]:
    """Partners and scores by row, for queries (side 0) followed by targets (side 1). Most score 0."""
    partners, scores = np.zeros_like(sides), np.zeros(len(sides))
    scratch = scratch_for(texts), scratch_for(texts)
    for keys in sign(texts).keys[:_BANDS]:
        # A cell is one side of one bucket, so flipping its last bit gives the other side.
        cells = 2 * np.unique(keys, return_inverse=True)[1] + sides
        counts, firsts = np.bincount(cells, minlength=2 * len(sides)), np.full(2 * len(sides), len(sides))
        np.minimum.at(firsts, cells, np.arange(len(sides)))
        rows = np.flatnonzero((np.minimum(counts[cells], counts[cells ^ 1]) >= _DENSE_ROWS) & (scores == 0))
        if not len(rows):  # the usual case, which then need not compile the kernel
            continue
        others, sizes = firsts[cells[rows] ^ 1], np.empty((3, len(rows)), np.int64)
        _compare(texts, np.minimum(rows, others), np.maximum(rows, others), *scratch, sizes)
        partners[rows], scores[rows] = others, score(*sizes)
    return partners, scores
