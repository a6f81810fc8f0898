"""Parquet files, which are refused before they can unpack to more than the limit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import compute
from pyarrow.parquet import ParquetFile

from dokima.core.errors import DokimaError
from dokima.tables.compressed import allowed_bytes, require_within_limit

_VALUE_BYTES = 4  # the least that Arrow spends on a number, an offset or an index
_PREFIXED_ROWS = 64
_BUFFER_BYTES = 2**16


class _Chunk(NamedTuple):
    """One column of one row group."""

    file: Any
    footer: Any
    group: int
    column: int

    @property
    def facts(self) -> Any:
        return self.footer.row_group(self.group).column(self.column)

    @property
    def is_prefixed(self) -> bool:
        return any(encoding.startswith("DELTA") for encoding in self.facts.encodings)

    @property
    def may_repeat(self) -> bool:
        """Whether a text that is stored once may stand in every row."""
        return self.facts.physical_type == "BYTE_ARRAY" and (
            self.is_prefixed or self.facts.has_dictionary_page
        )

    def declared_bytes(self) -> int:
        width = max(_VALUE_BYTES, self.footer.schema.column(self.column).length)
        return int(max(self.facts.total_uncompressed_size, self.facts.num_values * width))

    def most_repeated_bytes(self) -> int:
        """A ceiling that is quick to find: the dictionary's longest text in every row."""
        longest = None
        if not self.is_prefixed and (first := next(self._batches(1), None)):
            texts = (
                array.dictionary for array in _leaves(first.column(0)) if pa.types.is_dictionary(array.type)
            )
            longest = max(
                (compute.max(compute.binary_length(each)).as_py() or 0 for each in texts), default=None
            )
        return int(self.facts.num_values * (longest or self.facts.total_uncompressed_size))

    def undeclared_bytes(self) -> Iterator[int]:
        """In parts that add up to it, so that the reading can stop at the limit."""
        yield -self.facts.total_uncompressed_size
        rows = _PREFIXED_ROWS if self.is_prefixed else max(self.footer.row_group(self.group).num_rows, 1)
        for batch in self._batches(rows):
            yield sum(map(_written_out_bytes, _leaves(batch.column(0))))

    def _batches(self, rows: int) -> Iterator[Any]:
        """By number, for two columns may have one name."""
        file = ParquetFile(
            self.file,
            metadata=self.footer,
            read_dictionary=None if self.is_prefixed else [self.column],
            pre_buffer=False,
            buffer_size=_BUFFER_BYTES,
        )
        yield from file.reader.iter_batches(rows, [self.group], column_indices=[self.column])


def _leaves(array: Any) -> Iterator[Any]:
    if not pa.types.is_nested(array.type):
        yield array
        return
    for child in array.flatten() if pa.types.is_struct(array.type) else [array.values]:
        yield from _leaves(child)


def _written_out_bytes(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return int(array.nbytes)


def _measure(file: Any, path: Path, where: str) -> None:
    footer = ParquetFile(file).metadata
    groups, columns = range(footer.num_row_groups), range(footer.num_columns)
    chunks = [_Chunk(file, footer, group, column) for group in groups for column in columns]
    size = sum(chunk.declared_bytes() for chunk in chunks)
    require_within_limit(size, path, where)
    # Measuring a chunk takes longer than reading it, so it goes on only while the ceilings leave doubt.
    ceilings = [(chunk, chunk.most_repeated_bytes()) for chunk in chunks if chunk.may_repeat]
    unmeasured = sum(ceiling for _, ceiling in ceilings)
    for chunk, ceiling in ceilings:
        if size + unmeasured <= allowed_bytes(path):
            return
        unmeasured -= ceiling
        for more in chunk.undeclared_bytes():
            size += more
            require_within_limit(size, path, where)


@contextmanager
def _opened(path: Path, where: str) -> Iterator[Any]:
    with path.open("rb") as file:
        try:
            yield file
        except (pa.ArrowException, OSError) as error:
            raise DokimaError(f"{where}: not a readable Parquet file ({error}). Export it again.") from error


def require_bounded(path: Path, where: str) -> None:
    with _opened(path, where) as file:
        _measure(file, path, where)


def read_parquet(path: Path, where: str) -> pa.Table:
    require_bounded(path, where)
    with _opened(path, where) as file:
        return ParquetFile(file).read()
