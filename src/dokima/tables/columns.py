"""Which column is which, and what is in it."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.tables.names import candidates, spelt_like

ABSENT = object()
"""Stands for a key that a JSON record does not have, which is not the same as null."""
BATCH_ROWS = 8192
_AS_JSON = {b"dokima": b"json"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def find_column(table: pa.Table, role: str) -> str | None:
    """The column for an optional role, such as id, split or source."""
    return next(iter(candidates(tuple(table.column_names), role)), None)


def require_column(table: pa.Table, role: str, where: str, asked: str | None = None) -> str:
    """The column that the user asked for, or else the only one that could play this role."""
    names: list[str] = table.column_names
    found = spelt_like(asked, names) if asked else candidates(tuple(names), role)
    if len(found) == 1:
        return found[0]
    fault = f"more than one column could be the {role}" if found else f'there is no "{asked or role}" column'
    listed = ", ".join(name[:40] for name in (found or names)[:30])
    raise DokimaError(f"{where}: {fault}.\nSeen: {listed}. Name the right one with --{role}-column.")


def table_of(columns: Mapping[str, Sequence[Any]]) -> pa.Table:
    """Python values as a table. What Arrow would alter or refuse is held as JSON, and comes back unchanged.

    That is: mixed types, nested values, absent keys, huge integers and lone surrogates.
    """
    fields, arrays = [], []
    for name, column in columns.items():
        array = _native(column)
        fields.append(pa.field(name, pa.string(), metadata=_AS_JSON) if array is None else (name, array.type))
        if array is None:
            array = pa.array(
                [None if v is ABSENT else json.dumps(v, default=str) for v in column], pa.string()
            )
        arrays.append(array)
    return pa.table(arrays, schema=pa.schema(fields))


def _native(column: Sequence[Any]) -> Any:
    kinds = set(map(type, column)) - {type(None)}
    if len(kinds) > 1 or kinds & {object, list, dict}:
        return None
    try:
        return pa.array(column)
    except (pa.ArrowException, UnicodeEncodeError, OverflowError):
        return None


def holds_json(table: pa.Table, name: str) -> bool:
    return bool(table.field(name).metadata == _AS_JSON)


def values(table: pa.Table, name: str, absent: object = None) -> list[Any]:
    """A column as the Python values that were read."""
    column: list[Any] = table[name].to_pylist()
    return [absent if v is None else json.loads(v) for v in column] if holds_json(table, name) else column


def records(table: pa.Table) -> Iterator[dict[str, Any]]:
    """The rows as the Python values that were read. Unlike `to_pylist`, it undoes what `table_of` did."""
    names = table.column_names
    for start in range(0, table.num_rows, BATCH_ROWS):
        batch = table.slice(start, BATCH_ROWS)
        for cells in zip(*(values(batch, name, ABSENT) for name in names), strict=True):
            yield {name: cell for name, cell in zip(names, cells, strict=True) if cell is not ABSENT}


def cell_text(value: object) -> str:
    """A cell as valid Unicode text. An empty cell is the empty string."""
    if value is None or value != value:  # NaN is how pandas spells an empty cell
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    text = (
        json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    )
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def structure_in(cell: str, otherwise: object = None) -> Any:
    """A CSV cell holds a list or an object as JSON or, if pandas wrote it, in Python's spelling."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell.strip())
    return otherwise


def strings(table: pa.Table, name: str) -> pa.ChunkedArray:
    """A column as Arrow text with no nulls. A column that is already so is not copied."""
    column = table[name].cast(pa.string()) if pa.types.is_integer(table[name].type) else table[name]
    if column.type in (pa.string(), pa.large_string()) and not holds_json(table, name):
        return column.fill_null("") if column.null_count else column
    return pa.chunked_array([pa.array(map(cell_text, values(table, name)), pa.large_string())])
