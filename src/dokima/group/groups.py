"""Groups: rows that must stay on one side of a split."""

from collections.abc import Iterable, Sequence

import numpy as np

from dokima.core.rows import Row
from dokima.group.compiled import Array
from dokima.group.join import exact_roots
from dokima.group.minhash import minhash_roots, sign
from dokima.group.shingles import Texts, pack
from dokima.group.union_find import joined

# Before the exact join MinHash need only gather the tight clusters, which a few bands do.
_HEAD_START_BANDS = 6

Keys = Iterable[str | None]


def text_roots(texts: Texts) -> tuple[Array, Array]:
    """For each text, the first text that a chain of near-duplicates joins it to; and its fingerprint."""
    signatures = sign(texts)
    roots, fingerprints = minhash_roots(texts, signatures, _HEAD_START_BANDS), signatures.fingerprints
    del signatures  # the join needs the room
    return exact_roots(texts, roots), fingerprints


def with_lineage(roots: Array, id: Keys, seed: Keys, carrier: Keys, document: Keys) -> Array:
    """Join rows to their parents and their documents. Children of one absent parent are joined too."""
    parents: dict[str, int] = {}
    firsts: dict[str, int] = {}
    pairs = []  # each row with the first that named the same parent or document
    for seen, keys in ((parents, seed), (parents, carrier), (firsts, document)):
        pairs += [(row, seen.setdefault(key, row)) for row, key in enumerate(keys) if key]
    if parents:
        pairs += [(row, parents[key]) for row, key in enumerate(id) if key in parents]
    return joined(roots, *np.array(pairs, np.int64).reshape(-1, 2).T)


def group_names(roots: Array, fingerprints: Array) -> list[str]:
    """A group is named after its least fingerprint. The letter keeps spreadsheets from seeing a number."""
    least = fingerprints.view(np.uint64).copy()
    np.minimum.at(least, roots, fingerprints.view(np.uint64))
    return [f"g{value:016x}" for value in least[roots].tolist()]


def group_rows(rows: Sequence[Row]) -> list[str]:
    """Each row's group: near-duplicates joined with lineage. Names do not depend on the order of rows."""
    return groups_from_roots(rows, *text_roots(pack(row.text for row in rows)))


def groups_from_roots(rows: Sequence[Row], roots: Array, fingerprints: Array) -> list[str]:
    lineage = ([getattr(row, name) for row in rows] for name in ("id", "seed", "carrier", "document"))
    return group_names(with_lineage(roots, *lineage), fingerprints)


def near_copy_clusters(texts: Iterable[str]) -> list[list[int]]:
    """The positions of texts that near-duplicates join, two or more to a cluster, largest first."""
    roots, _ = text_roots(pack(texts))
    return clusters_from_roots(roots)


def clusters_from_roots(roots: Array) -> list[list[int]]:
    members: dict[int, list[int]] = {}
    for row in np.flatnonzero(np.bincount(roots)[roots] > 1).tolist():
        members.setdefault(int(roots[row]), []).append(row)
    return sorted(members.values(), key=len, reverse=True)
