"""Whatever a user hands over, as tables: files, folders, releases, data frames and datasets."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.files import is_release, require_unfrozen
from dokima.core.progress import log, track
from dokima.tables.columns import table_of
from dokima.tables.folders import list_files, listed
from dokima.tables.header import column_names
from dokima.tables.read import read_table, with_constants
from dokima.tables.records import table_of_records
from dokima.tables.synonyms import Asked, aligned, merged

Data = Any
"""A path, several paths, a pandas, Arrow or Hugging Face table, records, or a mapping from split to these."""


class Part(NamedTuple):
    name: str
    """For messages: the path as it was given, or a word for data in memory."""
    table: pa.Table
    split: str | None = None
    """The split that the file's name or the mapping's key implies."""
    path: Path | None = None


def paths_of(data: Data) -> list[Path]:
    """The files and folders named; none if the data is in memory."""
    if isinstance(data, Mapping):
        return [path for item in data.values() if not _is_column(item) for path in paths_of(item)]
    items = data if isinstance(data, list | tuple) else [data]
    return [Path(item) for item in items] if all(isinstance(i, str | os.PathLike) for i in items) else []


def files_of(data: Data) -> list[Path]:
    """Every file that reading this data opens, each once."""
    return [file.path for file in list_files(paths_of(data)).files]


def lone_release(data: Data) -> Path | None:
    """The release's folder, if the data is one release and nothing else."""
    paths = paths_of(data)
    return paths[0] if len(paths) == 1 and is_release(paths[0]) else None


def title_of(data: Data) -> str:
    """For a report: the first few names."""
    return ", ".join(path.resolve().name for path in paths_of(data)[:4]) or "data in memory"


def require_apart(outputs: Sequence[Path], inputs: Iterable[Data]) -> None:
    """Stop if writing these would replace an input or each other, or change a release."""
    given = [path for data in inputs for path in paths_of(data)]
    files = [file for file in files_of(given) if file.exists()]
    for index, output in enumerate(outputs):
        if output.is_dir():
            raise DokimaError(f"{output} is a folder. Name a file to write.")
        if output.exists() and any(map(output.samefile, files)):
            raise DokimaError(f"{output} is an input, and would be overwritten. Name another file.")
        require_unfrozen(output)
        if output.resolve() in (other.resolve() for other in outputs[:index]):
            raise DokimaError(f"{output} is named for two outputs. Give each its own file.")


def read_parts(data: Data, asked: Asked | None = None) -> list[Part]:
    """The tables, with one name for each column in all of them. `asked` is `ReadOptions.names`."""
    parts = _read(data, asked or {})
    tables = aligned([part.table for part in parts], asked or {}, [part.name for part in parts])
    return [part._replace(table=table) for part, table in zip(parts, tables, strict=True)]


def _read(data: Data, asked: Asked) -> list[Part]:
    if isinstance(data, Mapping) and data and not any(map(_is_column, data.values())):
        return [
            part._replace(name=part.name if part.path else str(split), split=str(split))
            for split, item in data.items()
            for part in _read(item, asked)
        ]
    files, passed_over = list_files(paths_of(data))
    if passed_over:
        log.info("Not read, being hidden or no data: %s", listed(passed_over))
    if len(files) > 1:
        log.info("Reading %d files", len(files))
    if files:
        return [
            Part(str(path), with_constants(read_table(path, asked), partition), split, path)
            for path, split, partition in track(files, "Files read")
        ]
    table = as_table(data)
    if not table.num_rows:
        raise DokimaError("There are no rows in the data.")
    return [Part("the data", merged(table, asked, "the data"))]


def as_table(data: Data) -> pa.Table:
    """Data in memory. pandas and datasets are known by their methods, so that neither is imported."""
    if isinstance(data, pa.Table):
        return data
    if hasattr(data, "with_format"):  # slicing honours a dataset's filter and shuffle; its `.data` does not
        return data.with_format("arrow")[:]
    if hasattr(data, "notna"):
        frame = data.to_frame("text") if data.ndim == 1 else data
        plain = frame.astype(object).where(frame.notna(), None)
        names = column_names(list(map(str, plain.columns)), "the data")
        return table_of({name: plain.iloc[:, at].tolist() for at, name in enumerate(names)})
    if hasattr(data, "__arrow_c_stream__"):
        return pa.table(data)
    if isinstance(data, Mapping):
        if len(set(map(len, data.values()))) > 1:
            raise DokimaError("The columns of the data differ in length.")
        return table_of({str(name): list(column) for name, column in data.items()})
    if isinstance(data, Iterable):
        return table_of_records(data, "the data")
    raise DokimaError(f"Cannot read rows from a {type(data).__name__}. Give a path, a table or records.")


def _is_column(value: Any) -> bool:
    flat = isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1  # a Series or an array
    return flat and not any(isinstance(v, Mapping | os.PathLike) for v in value)
