"""A column of texts in pieces, each of which is read only when and where it is needed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dokima.group.compiled import Array

SHARD_ROWS = 250_000
_BATCH_ROWS = 4096


class Shard(NamedTuple):
    start: int
    stop: int
    read: Callable[[], pa.ChunkedArray]

    def texts(self, rows: Array | None = None) -> Iterator[str]:
        """All texts, or those of the sorted `rows` that are here. Few are Python strings at any time."""
        column = self.read()
        for start in range(self.start, self.stop, _BATCH_ROWS):
            batch = column.slice(start - self.start, _BATCH_ROWS)
            if rows is None:
                yield from batch.to_pylist()
            else:
                low, high = np.searchsorted(rows, [start, start + len(batch)])
                yield from (batch[at].as_py() for at in (rows[low:high] - start).tolist())


class Shards(list[Shard]):
    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Shards":
        return cls(
            Shard(start, min(start + SHARD_ROWS, len(column)), partial(column.slice, start, SHARD_ROWS))
            for start in range(0, len(column), SHARD_ROWS)
        )

    @property
    def rows(self) -> int:
        return self[-1].stop

    def home_of(self, rows: Array) -> Array:
        return np.searchsorted([shard.stop for shard in self], rows, side="right")

    def texts(self, rows: Array | None = None) -> Iterator[str]:
        for home in range(len(self)) if rows is None else np.unique(self.home_of(rows)).tolist():
            yield from self[home].texts(rows)
