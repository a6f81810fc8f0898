"""Labelled rows from users' tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_TEXT_CHARS
from dokima.core.progress import log
from dokima.core.rows import SPLITS, Origin, Row
from dokima.tables.columns import as_text, find_column, keyword, meanings, require_column, strings, values
from dokima.tables.inputs import Data, Part, read_parts
from dokima.tables.labels import label_column, likely_label_columns, read_labels

_AS_TYPED = ("family", "source", "license")
_REFERENCES = ("seed", "carrier", "document")


@dataclass(frozen=True)
class Reading:
    """What the user says about a file whose names are not the usual ones."""

    text_column: str | None = None
    label_column: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """From a value in the file to "attack" or "benign". The key "*" stands for every unknown value."""

    @property
    def names(self) -> list[str]:
        return [name for name in (self.text_column, self.label_column) if name]


def read_rows(data: Data, reading: Reading | None = None, unlabelled: int | None = None) -> list[Row]:
    """`unlabelled` is the label for a table with no label column, which is otherwise an error."""
    reading = reading or Reading()
    return rows_of(read_parts(data, reading.names), reading, unlabelled)


def rows_of(parts: Sequence[Part], reading: Reading, unlabelled: int | None = None) -> list[Row]:
    """One row for each row of each table, in order, with ids that are unique."""
    names = _short_names(parts)
    ids = [references(part, "id") for part in parts]
    clash = len({i for column in ids for i in column if i}) < sum(len(set(c) - {None}) for c in ids)
    rows: list[Row] = []
    for part, name, given in zip(parts, names, ids, strict=True):
        columns = _columns(part, reading, unlabelled)
        prefix = f"{name}:" if len(parts) > 1 else ""
        if clash:  # each file numbers its own rows, so what it says of parents is about its own rows too
            own = set(given) - {None}
            for role in ("seed", "carrier"):
                columns[role] = [prefix + parent if parent in own else parent for parent in columns[role]]
        columns["id"] = [
            (prefix if clash or not typed else "") + (typed or str(position))
            for position, typed in enumerate(given, 1)
        ]
        if any(other.split for other in parts) and len(parts) > 1:
            columns["split"] = [split or part.split or name for split in columns["split"]]
        rows += [
            Row(**dict(zip(columns, cells, strict=True))) for cells in zip(*columns.values(), strict=True)
        ]
    return _settle_splits(_unique_ids(rows))


def read_texts(part: Part, reading: Reading) -> list[str]:
    column = require_column(part.table, "text", part.name, reading.text_column)
    cells = values(part.table, column)
    texts = list(map(as_text, cells))
    for number, (cell, text) in enumerate(zip(cells, texts, strict=True), 1):
        if isinstance(cell, list | dict):
            raise DokimaError(
                f"{part.name}, row {number}: the text is a list or an object. Give each row one text, "
                "or name another column with --text-column."
            )
        if len(text) > MAX_TEXT_CHARS:
            raise DokimaError(
                f"{part.name}, row {number}: the text has {len(text):,} characters, over the limit of "
                f"{MAX_TEXT_CHARS:,}. Cut it into passages."
            )
    return texts


def _columns(part: Part, reading: Reading, unlabelled: int | None) -> dict[str, list[Any]]:
    table = part.table
    columns: dict[str, list[Any]] = {"text": read_texts(part, reading)}
    if unlabelled is not None and not reading.label_column and not likely_label_columns(table):
        log.info(
            "%s has no labels, so its rows are read as %s", part.name, "attacks" if unlabelled else "benign"
        )
        columns["label"] = [unlabelled] * table.num_rows
    else:
        column = label_column(table, part.name, reading.label_column)
        columns["label"] = read_labels(table, column, part.name, reading.labels)
    columns |= {role: _cells(part, role) for role in _AS_TYPED}
    columns |= {role: references(part, role) for role in _REFERENCES}
    columns["lang"] = [word and word.split("_")[0] for word in _keywords(part, "lang")]
    columns["origin"] = [word if word in get_args(Origin) else None for word in _keywords(part, "origin")]
    columns["split"] = _keywords(part, "split")
    channels = meanings("channels")
    columns["channel"] = [channels.get(word or "prompt") for word in _keywords(part, "channel")]
    if None in columns["channel"]:
        index = columns["channel"].index(None)
        raise DokimaError(
            f'{part.name}, row {index + 1}: channel "{_cells(part, "channel")[index]}" is neither prompt nor '
            "document. Correct it, or rename the column if it means something else."
        )
    return columns


def _cells(part: Part, role: str) -> list[str | None]:
    column = find_column(part.table, role)
    if column is None:
        return [None] * part.table.num_rows
    return [cell.strip() or None for cell in strings(part.table, column).to_pylist()]


def _keywords(part: Part, role: str) -> list[str | None]:
    cells = _cells(part, role)
    words = {cell: cell and keyword(cell) for cell in set(cells)}
    return [words[cell] for cell in cells]


def references(part: Part, role: str) -> list[str | None]:
    """pandas writes 12 as 12.0 in a column with gaps, and it still means the row whose id is 12."""
    return [c[:-2] if c and c.endswith(".0") and c[:-2].isdigit() else c for c in _cells(part, role)]


def _short_names(parts: Sequence[Part]) -> list[str]:
    """The shortest names that tell the tables apart: their splits, their file names, or their paths."""
    for names in ([part.split or "" for part in parts], [Path(part.name).name for part in parts]):
        if all(names) and len(set(names)) == len(parts):
            return names
    return [part.name for part in parts]


def _unique_ids(rows: list[Row]) -> list[Row]:
    """A repeated id is often the very leak that is sought, so it is told apart and not refused."""
    seen: Counter[str] = Counter()
    for index, row in enumerate(rows):
        seen[row.id] += 1
        if seen[row.id] > 1:
            rows[index] = replace(row, id=f"{row.id} (row {index + 1})")
    return rows


def _settle_splits(rows: list[Row]) -> list[Row]:
    splits = meanings("splits")
    names = {row.split: splits.get(row.split or "", row.split) for row in rows}
    if (
        len(set(names.values())) == 1
    ):  # one split has nothing to leak into, so its rows are compared as one file
        names = dict.fromkeys(names)
    elif None in names:
        lacking = next(row for row in rows if row.split is None)
        raise DokimaError(f"Row {lacking.id} has no split, though other rows do. Fill it in.")
    others = [name for name, split in names.items() if split and split not in SPLITS]
    if len(others) == 1 and "train" not in names.values():
        log.info('There is no train split, so "%s" is read as train', others[0])
        names[others[0]] = "train"
    return [row if row.split == names[row.split] else replace(row, split=names[row.split]) for row in rows]
