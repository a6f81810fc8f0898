"""The grouping benchmarks' inputs, each made once and kept in a folder."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from grouping_peers import shingles
from grouping_rows import Labelled, grown, real_rows, write_rows
from pyarrow import parquet
from sklearn.feature_extraction.text import CountVectorizer

from dokima.core.files import writing

_ROWS_AT_ONCE = 500


class Inputs:
    def __init__(self, folder: Path, mirror: Path | None) -> None:
        self.folder, self.mirror = folder, mirror

    def _kept(self, name: str, write: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not path.exists():
            with writing(path) as scratch:
                write(scratch)
        return path

    @cached_property
    def rows(self) -> list[Labelled]:
        def write(path: Path) -> None:
            rows = real_rows(self.mirror)
            write_rows(iter(rows), len(rows), path)

        table = parquet.read_table(self._kept("pool.parquet", write))
        return list(zip(table["text"].to_pylist(), table["label"].to_pylist(), strict=True))

    def corpus(self, count: int) -> Path:
        return self._kept(f"{count}.parquet", lambda path: write_rows(grown(self.rows), count, path))

    def twins(self, count: int) -> np.ndarray:
        """Every pair of near-duplicates among the first `count` real rows."""

        def write(path: Path) -> None:
            pairs = _twins([text for text, _ in self.rows[:count]])
            np.savetxt(path, pairs, "%d")

        return np.loadtxt(self._kept(f"{count}-twins.txt", write), np.int64, ndmin=2)


def _twins(texts: list[str]) -> np.ndarray:
    """By comparing all pairs whose sizes allow a match. It shares no code with dokima's join."""
    sets = CountVectorizer(analyzer=shingles, dtype=np.int32).fit_transform(texts)
    order = np.argsort(sets.getnnz(axis=1))
    sets, pairs = sets[order], []
    sizes = sets.getnnz(axis=1)
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        stop = min(start + _ROWS_AT_ONCE, len(texts))
        too_large = np.searchsorted(7 * sizes, 10 * sizes[stop - 1], side="right")
        shared = (sets[start:too_large] @ sets[start:stop].T).toarray()
        union = sizes[start:too_large, None] + sizes[start:stop] - shared
        found = np.argwhere(10 * shared >= 7 * union) + start
        pairs.append(order[found[found[:, 0] > found[:, 1]]])
    return np.vstack(pairs)
