"""Whatever a user hands over, as tables: files, folders, releases, data frames and datasets."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.tables.columns import meanings, table_of
from dokima.tables.header import column_names
from dokima.tables.read import SUFFIXES, read_table
from dokima.tables.records import table_of_records

Data = Any
"""A path, several paths, a pandas, Arrow or Hugging Face table, records, or a mapping from split to these."""

# What dataset tools keep beside the rows.
_NOT_ROWS = {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json", "manifest.json"}


class Part(NamedTuple):
    name: str
    """For messages: the path as it was given, or a word for data in memory."""
    table: pa.Table
    split: str | None = None
    """The split that the file's name or the mapping's key implies."""
    path: Path | None = None


def is_release(path: Path) -> bool:
    return (path / "manifest.json").is_file() and (path / "evidence").is_dir()


def paths_of(data: Data) -> list[Path]:
    """The files and folders named; none if the data is in memory."""
    if isinstance(data, Mapping):
        return [path for item in data.values() if not _is_column(item) for path in paths_of(item)]
    items = data if isinstance(data, list | tuple) else [data]
    return [Path(item) for item in items] if all(isinstance(i, str | os.PathLike) for i in items) else []


def files_of(data: Data) -> list[Path]:
    """Every file that reading this data opens, each once."""
    files = (file for path in paths_of(data) for file in (_folder_files(path) if path.is_dir() else [path]))
    return list({file.resolve(): file for file in files}.values())


def require_apart(outputs: Sequence[Path], inputs: Iterable[Data]) -> None:
    """Stop if writing these would replace an input or each other, or change a release."""
    given = [path for data in inputs for path in paths_of(data)]
    files = [file for file in files_of(given) if file.exists()]
    for index, output in enumerate(outputs):
        if output.is_dir():
            raise DokimaError(f"{output} is a folder. Name a file to write.")
        if output.exists() and any(map(output.samefile, files)):
            raise DokimaError(f"{output} is an input, and would be overwritten. Name another file.")
        if any(is_release(path) and output.resolve().is_relative_to(path.resolve()) for path in given):
            raise DokimaError(f"{output} is inside a release, which is frozen. Name a file outside it.")
        if output.resolve() in (other.resolve() for other in outputs[:index]):
            raise DokimaError(f"{output} is named for two outputs. Give each its own file.")


def read_parts(data: Data, names: Collection[str] = ()) -> list[Part]:
    if isinstance(data, Mapping) and data and not any(map(_is_column, data.values())):
        return [
            part._replace(name=part.name if part.path else str(split), split=str(split))
            for split, item in data.items()
            for part in read_parts(item, names)
        ]
    if files := files_of(data):
        if len(files) > 1:
            log.info("Reading %d files", len(files))
        return [Part(str(file), read_table(file, names), _split_of(file), file) for file in files]
    table = as_table(data)
    if not table.num_rows:
        raise DokimaError("There are no rows in the data.")
    return [Part("the data", table)]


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


def _folder_files(folder: Path) -> list[Path]:
    root = folder / "data" if is_release(folder) else folder
    files = [
        file
        for file in sorted(root.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and file.name not in _NOT_ROWS
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(root).parts)
    ]
    if not files:
        raise DokimaError(f"{folder}: there is no {', '.join(SUFFIXES)} file in this folder.")
    order = {"train": 0, "val": 1, "test": 2}
    return sorted(files, key=lambda file: order.get(_split_of(file) or "", 3))


def _split_of(file: Path) -> str | None:
    """As in train.csv, corpus_test.jsonl, train-00000-of-00002.parquet and test/0000.parquet."""
    splits = meanings("splits")
    named = {splits[word] for word in re.findall("[a-z]+", file.stem.lower()) if word in splits}
    return named.pop() if len(named) == 1 else splits.get(file.parent.name.lower())
