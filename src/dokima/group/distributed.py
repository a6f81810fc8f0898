"""The approximate stages on Dask. Workers read the Parquet shards themselves, at the same paths."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from dokima.core.errors import DokimaError, require_extra
from dokima.core.files import writing
from dokima.group.approximate import Run
from dokima.group.shards import SHARD_ROWS, Shard, Shards
from dokima.tables.columns import require_column
from dokima.tables.fields import checked_texts
from dokima.tables.folders import File
from dokima.tables.inputs import Part
from dokima.tables.output import with_columns
from dokima.tables.parquet import require_bounded
from dokima.tables.read import with_constants

_PATIENCE_SECONDS = 20
_FEWEST_SHARDS = 8


@contextmanager
def connected(address: str) -> Iterator[Run]:
    require_extra("dask", "distributed")
    from distributed import Client, KilledWorker

    def run(stage: Callable[..., Any], *arguments: Sequence[Any]) -> Iterator[Any]:
        # Each task carries all that it needs, so the scheduler can give a dead worker's to another.
        futures = [
            client.submit(partial(stage, *given), pure=False) for given in zip(*arguments, strict=True)
        ]
        while futures:
            yield futures.pop(0).result()

    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DokimaError(
            f"--scheduler {address}: {error}\nGive an address such as tcp://HOST:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            yield run
        except (TimeoutError, KilledWorker) as error:
            raise DokimaError(
                f"--scheduler {address}: {error}\nCheck its workers and their memory."
            ) from error


def _read_texts(path: Path, column: str, row_groups: list[int], first_row: int) -> pa.ChunkedArray:
    with parquet.ParquetFile(path) as file:
        return checked_texts(Part(str(path), file.read_row_groups(row_groups, [column])), column, first_row)


def open_shards(files: Sequence[File], text_column: str | None) -> tuple[Shards, list[Part]]:
    """Shards of whole row groups, and each file's columns other than the text."""
    try:
        footers = [parquet.read_metadata(file.path) for file in files]
    except pa.ArrowException as error:
        raise DokimaError(f"--scheduler reads Parquet files only ({error}). Convert the input.") from error
    total = sum(footer.num_rows for footer in footers)
    if not total:
        raise DokimaError("--scheduler needs Parquet files with rows in them.")
    schema = footers[0].schema.to_arrow_schema()
    column = require_column(schema.empty_table(), "text", str(files[0].path), text_column)
    shards, parts, start = Shards(), [], 0
    for (path, split, partition), footer in zip(files, footers, strict=True):
        if not footer.schema.to_arrow_schema().equals(schema) or list(partition) != list(files[0].partition):
            raise DokimaError(
                f"{path}: its columns differ from those of {files[0].path}. Give all shards the same."
            )
        require_bounded(path, str(path))
        with parquet.ParquetFile(path) as file:
            others = file.read([name for name in schema.names if name != column])
        parts.append(Part(str(path), with_constants(others, partition), split))
        row_groups, size, file_start = [], 0, start
        for number in range(footer.num_row_groups):
            row_groups.append(number)
            size += footer.row_group(number).num_rows
            if size and (
                size >= min(SHARD_ROWS, total / _FEWEST_SHARDS) or number == footer.num_row_groups - 1
            ):
                read = partial(_read_texts, path.absolute(), column, row_groups, start - file_start)
                shards.append(Shard(start, start + size, read))
                row_groups, size, start = [], 0, start + size
    return shards, parts


def write_shards(files: Sequence[File], added: dict[str, Sequence[str]], out: Path) -> None:
    """Copy the rows to one file with the added columns, a batch at a time."""
    empty = with_constants(parquet.read_schema(files[0].path).empty_table(), files[0].partition)
    schema = with_columns(empty, dict.fromkeys(added, ())).schema
    start = 0
    with writing(out) as scratch, parquet.ParquetWriter(scratch, schema) as writer:
        for path, _, partition in files:
            with parquet.ParquetFile(path) as file:
                for batch in file.iter_batches():
                    cells = {name: column[start : start + len(batch)] for name, column in added.items()}
                    rows = with_constants(pa.Table.from_batches([batch]), partition)
                    writer.write_table(with_columns(rows, cells))
                    start += len(batch)
