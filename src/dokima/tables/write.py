"""Writing a table in the format that its path names, all at once or not at all."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.files import require_unfrozen, writing
from dokima.tables.columns import holds_json, records, strings, values
from dokima.tables.inputs import Data, require_apart
from dokima.tables.labels import with_class_names
from dokima.tables.read import JSON_LINES, SEPARATORS, SUFFIXES

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠](?![\d.]+\Z)")  # but not a plain number with a sign


def require_writable(path: Path) -> None:
    """Call it before long work, so that a mistyped name costs nothing."""
    if path.suffix.lower() not in SUFFIXES:
        raise DokimaError(f"{path}: this kind of file is not written. Use one of {', '.join(SUFFIXES)}.")
    require_unfrozen(path)


def require_outputs(tables: Iterable[str | Path | None], inputs: Iterable[Data]) -> None:
    """Stop unless those of the tables that are named can be written, and harm no input."""
    if paths := [Path(path) for path in tables if path]:
        require_apart(paths, inputs)
    for path in paths:
        require_writable(path)


def write_table(table: pa.Table, path: Path) -> None:
    require_writable(path)
    suffix = path.suffix.lower()
    if suffix != ".parquet":
        table = with_class_names(table)
    with writing(path) as scratch:
        if suffix in SEPARATORS:
            _write_delimited(table, scratch, SEPARATORS[suffix])
        elif suffix == ".parquet":
            _write_parquet(table, scratch)
        elif suffix == ".xlsx":
            from dokima.tables.sheets import write_workbook

            write_workbook(table, scratch, str(path))
        else:
            _write_json(table, scratch, lines=suffix in JSON_LINES)


def write_sheet(table: pa.Table, path: Path) -> None:
    """`write_table`, for a person to open in a spreadsheet. CSV and TSV cannot mark a cell as text."""
    if path.suffix.lower() in SEPARATORS:
        table = with_class_names(table)
        columns = [list(map(_defused, strings(table, name).to_pylist())) for name in table.column_names]
        arrays = [pa.array(column, pa.large_string()) for column in columns]
        table = pa.table(arrays, names=list(map(_defused, table.column_names)))
    write_table(table, path)


def _defused(cell: str) -> str:
    """A spreadsheet runs a CSV cell that starts like a formula, quoted or not, unless an apostrophe leads."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _write_delimited(table: pa.Table, path: Path, separator: str) -> None:
    from pyarrow import csv

    texts = pa.table([strings(table, name) for name in table.column_names], names=table.column_names)
    with path.open("wb") as file:
        csv.write_csv(texts, file, csv.WriteOptions(delimiter=separator))


def _write_parquet(table: pa.Table, path: Path) -> None:
    from pyarrow import parquet

    for index, name in enumerate(table.column_names):
        if holds_json(table, name):
            table = table.set_column(index, name, _parquet_column(table, name))
    with path.open("wb") as file:
        parquet.write_table(table, file)


def _parquet_column(table: pa.Table, name: str) -> pa.Array:
    """One type for the column if its values allow, and otherwise their text."""
    try:
        column = pa.array(values(table, name))
    except (pa.ArrowException, UnicodeEncodeError, OverflowError):
        return strings(table, name)
    return strings(table, name) if "struct<>" in str(column.type) else column  # Parquet has no empty struct


def _write_json(table: pa.Table, path: Path, lines: bool) -> None:
    # JSON has no NaN, which is how pandas spells an empty cell.
    rows = ({name: cell if cell == cell else None for name, cell in row.items()} for row in records(table))
    encoded = map(json.JSONEncoder(ensure_ascii=False, default=str).encode, rows)
    # backslashreplace writes a lone surrogate as \ud800, which is also how JSON spells it.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        if lines:
            file.writelines(record + "\n" for record in encoded)
        else:
            file.write("[")
            file.writelines(f"{',' if n else ''}\n{record}" for n, record in enumerate(encoded))
            file.write("\n]\n")
