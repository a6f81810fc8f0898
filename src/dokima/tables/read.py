"""One file as an Arrow table, with every row and column as it was typed."""

import io
import json
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.tables.delimited import read_delimited
from dokima.tables.records import read_json

SEPARATORS = {".csv": ",", ".tsv": "\t"}
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (*SEPARATORS, ".json", *JSON_LINES, ".parquet", ".xlsx")


def read_table(path: Path, names: Collection[str] = ()) -> pa.Table:
    """`names` are columns that the user has named, which help to find a header below a title."""
    suffix = path.suffix.lower()
    if not path.exists():
        raise DokimaError(f"{path}: there is no such file.")
    if suffix == ".parquet":
        table = _read_parquet(path)
    elif suffix == ".xlsx":
        from dokima.tables.sheets import read_workbook

        table = read_workbook(path, names)
    elif suffix in SUFFIXES:
        table = _read_text(path, names)
    else:
        raise DokimaError(f"{path}: this kind of file is not read. Use one of {', '.join(SUFFIXES)}.")
    if not table.num_rows:
        raise DokimaError(f"{path}: there are no rows in it.")
    return table


def _read_parquet(path: Path) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    try:
        with path.open("rb") as file:
            return ParquetFile(file).read()
    except pa.ArrowException as error:
        raise DokimaError(f"{path}: not a readable Parquet file ({error}). Export it again.") from error


def _read_text(path: Path, names: Collection[str]) -> pa.Table:
    separator = SEPARATORS.get(path.suffix.lower())
    with path.open("rb") as file:
        stream = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), newline="")
        try:
            if separator:
                return read_delimited(stream, str(path), names, separator)
            return read_json(stream, str(path))
        except UnicodeDecodeError as error:
            file.seek(0)
            before = file.read().decode(stream.encoding, "replace").partition("\ufffd")[0]
            line = before.count("\n") + 1
            raise DokimaError(
                f'{path}, line {line}: the text is not UTF-8. Save it as UTF-8 (in Excel, "CSV UTF-8").'
            ) from error
