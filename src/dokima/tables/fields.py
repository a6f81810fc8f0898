"""What a table says of its rows, role by role. It goes by column, so that millions of rows fit."""

from collections.abc import Callable
from typing import TypeVar

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_TEXT_CHARS
from dokima.tables.columns import find_column, holds_json, require_column, strings
from dokima.tables.inputs import Part

T = TypeVar("T")


def checked_texts(part: Part, asked: str | None, first_row: int = 0) -> pa.ChunkedArray:
    from pyarrow import compute

    name = require_column(part.table, "text", part.name, asked)
    _require_plain_texts(part, name, first_row)
    texts = strings(part.table, name)
    lengths = compute.utf8_length(texts)
    longest = compute.max(lengths)
    if (longest.as_py() or 0) > MAX_TEXT_CHARS:
        raise DokimaError(
            f"{part.name}, row {first_row + compute.index(lengths, longest).as_py() + 1}: the text has "
            f"{longest.as_py():,} characters, over the limit of {MAX_TEXT_CHARS:,}. Cut it into passages."
        )
    return texts


def texts_of(part: Part, asked: str | None) -> pa.ChunkedArray:
    """Of a whole file. One text may be empty, but a column of nothing else is a failed export."""
    from pyarrow import compute

    texts = checked_texts(part, asked)
    if len(texts) > 1 and not compute.max(compute.binary_length(texts)).as_py():
        raise DokimaError(f"{part.name}: every text is empty. Export it again, or give --text-column.")
    return texts


def _require_plain_texts(part: Part, name: str, first_row: int) -> None:
    nested = "the text is a list or an object"
    fix = "Give each row one text, or name another column with --text-column."
    if pa.types.is_nested(part.table[name].type):
        raise DokimaError(f"{part.name}, row {first_row + 1}: {nested}. {fix}")
    stored = part.table[name].to_pylist() if holds_json(part.table, name) else []
    for number, cell in enumerate(stored, first_row + 1):
        if cell is None or cell.startswith(("[", "{")):
            raise DokimaError(
                f"{part.name}, row {number}: {nested if cell else f'there is no {name!r}'}. {fix}"
            )


def cells(part: Part, role: str, read: Callable[[str], T]) -> list[T]:
    """An optional column, through `read`. Without the column, every cell is blank."""
    column = find_column(part.table, role)
    if column is None:
        return [read("")] * part.table.num_rows
    typed: list[str] = strings(part.table, column).to_pylist()
    meant = {}
    for cell in dict.fromkeys(typed):
        try:
            meant[cell] = read(cell)
        except DokimaError as error:
            raise DokimaError(f"{part.name}, row {typed.index(cell) + 1}: {error}") from None
    return [meant[cell] for cell in typed]


def as_typed(cell: str) -> str | None:
    return cell.strip() or None
