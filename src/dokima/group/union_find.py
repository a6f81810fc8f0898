"""Union-find. A forest is an array of parents, and a tree's root is its lowest row."""

from collections.abc import Iterable

import numpy as np

from dokima.group.compiled import Array, kernel, step


@step
def find(forest: Array, row: int) -> int:
    while forest[row] != row:
        forest[row] = forest[forest[row]]
        row = forest[row]
    return row


@step
def unite(forest: Array, one: int, other: int) -> None:
    one, other = find(forest, one), find(forest, other)
    forest[max(one, other)] = min(one, other)


@kernel
def _unite_all(forest: Array, ones: Array, others: Array) -> None:
    for at in range(len(ones)):
        unite(forest, ones[at], others[at])
    for row in range(len(forest)):
        forest[row] = forest[forest[row]]


def joined(forest: Array, ones: Array, others: Array) -> Array:
    """Each row's root, once these pairs are joined too."""
    roots = forest.copy()
    _unite_all(roots, np.ascontiguousarray(ones, np.int64), np.ascontiguousarray(others, np.int64))
    return roots


def merged(forests: Iterable[Array], count: int) -> Array:
    """Each row's root, when rows that share a tree in any of the forests are joined."""
    roots = rows = np.arange(count)
    for forest in forests:
        roots = joined(roots, rows, forest)
    return roots
