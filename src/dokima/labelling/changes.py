"""Putting a person's answers into the records, in the records' own spelling, and losing nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.rows import ATTACK, BENIGN, FAMILY_LABELS, LABEL_NAMES
from dokima.labelling.records import CHANGED, CONFIRMED, LABELLED, Records, with_cells
from dokima.labelling.sheet import SheetLabel
from dokima.tables.columns import ABSENT, cell_text, find_column, strings, values
from dokima.tables.inputs import Part
from dokima.tables.labels import REVIEW_STATUS, class_names, label_of
from dokima.tables.names import keyword
from dokima.tables.output import previous_name
from dokima.tables.rows import ReadOptions, has_chats, rows_by_record

_OPPOSITES = (("1", "0"), ("true", "false"), ("yes", "no"), ("label_1", "label_0"))


def own_spellings(records: Records) -> dict[str, int]:
    """What each value in the label column means, so that a person may type those too."""
    pairs = set(zip(strings(records.table, records.label_column).to_pylist(), records.labels, strict=True))
    return {keyword(cell): label for cell, label in pairs if label is not None}


def decisions(records: Records, answers: Sequence[SheetLabel]) -> dict[int, int]:
    """Labels by position. A line that nobody touched does not undo what another sheet has changed since."""
    return {at: label for at, label, untouched in answers if not untouched or records.labels[at] == label}


def copies_that_follow(records: Records, decided: Mapping[int, int]) -> dict[int, int]:
    """The sheet shows a text once. Its exact copies cannot keep the other label, or the two would clash."""
    chosen: dict[tuple[str, str], set[int]] = {}
    for at, label in decided.items():
        chosen.setdefault((records.rows[at].channel, records.rows[at].text), set()).add(label)
    return {
        at: 1 - label
        for at, (row, label) in enumerate(zip(records.rows, records.labels, strict=True))
        if label is not None and at not in decided and chosen.get((row.channel, row.text)) == {1 - label}
    }


def status_of(old: int | None, new: int) -> str:
    if old is None:
        return LABELLED
    return CONFIRMED if old == new else CHANGED


def relabelled(records: Records, decided: Mapping[int, int]) -> pa.Table:
    spelling, statuses = _spelling(records), records.statuses
    changed = {at: label for at, label in decided.items() if label != records.labels[at]}
    for at, label in decided.items():
        if at in changed or statuses[at] not in (CHANGED, LABELLED):
            statuses[at] = status_of(records.labels[at], label)
    table = _replaced(
        records, records.table, records.label_column, {at: spelling[y] for at, y in changed.items()}
    )
    # A standard family implies a label, and `audit` fails a row that has the other.
    outgrown = [
        at
        for at, label in changed.items()
        if FAMILY_LABELS.get(records.rows[at].family or "", label) != label
    ]
    if outgrown and (family := find_column(table, "family")):
        table = _replaced(records, table, family, dict.fromkeys(outgrown))
    return with_cells(table, REVIEW_STATUS, statuses)


def _replaced(records: Records, table: pa.Table, column: str, new: Mapping[int, Any]) -> pa.Table:
    """`previous_` and the column's name holds what each cell was before it last changed."""
    cells, previous = values(table, column, ABSENT), f"previous_{column}"
    old = list(cells)
    if previous in table.column_names and records.relabelled_before:
        old = [cells[at] if at in new else cell for at, cell in enumerate(values(table, previous, ABSENT))]
    else:
        previous = previous_name(table, column)
    table = with_cells(table, column, [new.get(at, cell) for at, cell in enumerate(cells)])
    return with_cells(table, previous, old)


def _spelling(records: Records) -> dict[int, Any]:
    """Each class as the records write it. Of several values, the commonest that plainly names the class."""
    cells = zip(values(records.table, records.label_column), records.labels, strict=True)
    counts = Counter((cell, label) for cell, label in cells if label is not None)
    ordered = sorted(counts, key=lambda pair: (label_of(cell_text(pair[0])) == pair[1], counts[pair]))
    found: dict[int, Any] = {label: cell for cell, label in ordered}
    for number, name in class_names(records.table, records.label_column).items():
        if (label := label_of(name)) is not None:
            found.setdefault(label, int(number))
    for label in (ATTACK, BENIGN):
        if label not in found:
            found[label] = _opposite(found.get(1 - label), LABEL_NAMES[label])
    return found


def _opposite(cell: Any, otherwise: str) -> Any:
    if isinstance(cell, int | float) and cell in (0, 1):
        return type(cell)(not cell)
    for pair in _OPPOSITES:
        if keyword(cell) in pair:
            return pair[1 - pair.index(keyword(cell))]
    return otherwise


def require_obeyed(
    records: Records, table: pa.Table, options: ReadOptions, decided: Mapping[int, int]
) -> None:
    """A label on one of a chat's messages outranks the chat's own, and would silently undo the change."""
    parts = [Part(records.name, table)]
    if not has_chats(parts, options):
        return
    by_record = rows_by_record(parts, options, splits=False, keep_unreviewed=True)
    for at, label in decided.items():
        if label != max((row.label for row in by_record[at]), default=label):
            raise DokimaError(
                f'{records.name}, row {at + 1}: the messages of id "{records.rows[at].id[:60]}" have labels '
                "that contradict the sheet. Correct them in the file, and take this row off the sheet."
            )
