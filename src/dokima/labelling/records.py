"""A user's records as `review` and `relabel` both see them: some have a label, and others none yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.rows import LABEL_NAMES, Row
from dokima.tables.chats import label_of_messages
from dokima.tables.columns import ABSENT, find_column, holds_json, strings, table_of, values
from dokima.tables.inputs import Data, Part, read_parts
from dokima.tables.labels import REVIEW_STATUS, UNREVIEWED, label_column
from dokima.tables.names import is_missing, keyword
from dokima.tables.output import one_table, with_id_scopes
from dokima.tables.read import with_constants
from dokima.tables.rows import ReadOptions, has_chats, has_labels, read_contents, reviewed, whole_records

CHANGED, CONFIRMED, LABELLED = "changed", "confirmed", "labelled"
_STATUSES = (CHANGED, CONFIRMED, LABELLED, UNREVIEWED)


@dataclass(frozen=True)
class Records:
    name: str
    table: pa.Table
    """Every record, with a label column and a column for its status."""
    label_column: str
    rows: Sequence[Row]
    labels: Sequence[int | None]
    """To be used instead of the rows' own, which cannot say "none yet"."""
    relabelled_before: bool

    @property
    def statuses(self) -> list[str]:
        found: list[str] = strings(self.table, REVIEW_STATUS).to_pylist()
        return found


def read_records(data: Data, options: ReadOptions) -> Records:
    given = read_parts(data, options.names)
    named = (label_column(p.table, p.name, options.label_column) for p in given if has_labels(p, options))
    column = next(named, "label")
    parts = [_marked(part, column, options) for part in given]
    options = ReadOptions(options.text_column, column, options.labels)
    # A shared system prompt would make near-copies of all chats, and fill their cells on the sheet.
    rows = whole_records(parts, options, splits=False, keep_unreviewed=True, outside_only=True)
    labels = [row.label if known else None for row, known in zip(rows, reviewed(parts, options), strict=True)]
    if len(parts) > 1:
        parts = with_id_scopes(list(map(_with_its_split, parts)))
    name = parts[0].name if len(parts) == 1 else "the data"
    again = any(REVIEW_STATUS in part.table.column_names for part in given)
    return Records(name, one_table(parts), column, rows, labels, again)


def with_cells(table: pa.Table, name: str, cells: Sequence[Any]) -> pa.Table:
    """The table with this column added or replaced. A column keeps its type if the cells allow."""
    made = table_of({name: cells})
    if name not in table.column_names:
        return table.append_column(made.field(0), made[0])
    old, new = table.field(name), made[0]
    if pa.types.is_null(new.type) or (pa.types.is_integer(old.type) and pa.types.is_integer(new.type)):
        made = made if holds_json(table, name) else pa.table({name: new.cast(old.type)})
    return table.set_column(table.column_names.index(name), made.field(0), made[0])


def _marked(part: Part, column: str, options: ReadOptions) -> Part:
    """Every way of having no label becomes the one that all commands know: an empty cell, and its mark."""
    table = part.table
    if column not in table.column_names:
        table = with_cells(table, column, _labels_of_messages(part, options))
    mapped = set(map(keyword, options.labels))
    typed = strings(table, column).to_pylist()
    blanks = {cell for cell in set(typed) if is_blank_label(cell) and keyword(cell) not in mapped}
    if any(map(str.strip, blanks)):
        pairs = zip(typed, values(table, column, ABSENT), strict=True)
        table = with_cells(table, column, [None if cell in blanks else value for cell, value in pairs])
    pairs = zip(typed, _statuses(part), strict=True)
    statuses = [status if status and cell not in blanks else UNREVIEWED for cell, status in pairs]
    return part._replace(table=with_cells(table, REVIEW_STATUS, statuses))


def is_blank_label(label: str) -> bool:
    return is_missing(label) and keyword(label) != "none"  # which may well mean "no attack"


def _labels_of_messages(part: Part, options: ReadOptions) -> list[str | None]:
    if not has_chats([part], options):
        return [None] * len(part.table)
    labels = map(label_of_messages, read_contents(part, options))
    return [None if label is None else LABEL_NAMES[label] for label in labels]


def _statuses(part: Part) -> list[str]:
    if REVIEW_STATUS not in part.table.column_names:
        return [""] * len(part.table)
    statuses: list[str] = strings(part.table, REVIEW_STATUS).to_pylist()
    for number, status in enumerate(statuses, 1):
        if status and status not in _STATUSES:
            raise DokimaError(
                f'{part.name}, row {number}: "{REVIEW_STATUS}" is "{status[:40]}", where dokima writes '
                f"{', '.join(_STATUSES)}. If the column is your own, rename it."
            )
    return statuses


def _with_its_split(part: Part) -> Part:
    """Once files are joined, their names no longer say it."""
    if not part.split or find_column(part.table, "split"):
        return part
    return part._replace(table=with_constants(part.table, {"split": part.split}))
