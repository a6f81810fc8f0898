"""`relabel`: apply a sheet's labels to the rows that it was made from."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.labelling.changes import (
    copies_that_follow,
    decisions,
    own_spellings,
    relabelled,
    require_obeyed,
    status_of,
)
from dokima.labelling.records import CHANGED, CONFIRMED, LABELLED, read_records
from dokima.labelling.sheet import read_answers
from dokima.tables.inputs import Data
from dokima.tables.rows import ReadOptions
from dokima.tables.write import require_outputs, write_table


@dataclass(frozen=True)
class Relabelling:
    table: pa.Table = field(repr=False)
    """Every row, with `previous_label` and `review_status`."""
    changed: int
    confirmed: int
    labelled: int
    """Rows that had no label, and now have."""
    copies: int
    """Rows that were not on the sheet, and changed because their exact copy was."""
    unlabelled: int

    def to_json(self) -> dict[str, Any]:
        counts = {name: count for name, count in vars(self).items() if name != "table"}
        return {"rows": self.table.num_rows} | counts


def relabel(
    data: Data,
    sheet: Data,
    out: str | Path | None = None,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Relabelling:
    """Give the rows the labels in the sheet's `label` column, by `id`. An empty cell changes nothing."""
    require_outputs([out], [data, sheet])
    records = read_records(data, ReadOptions(text_column, label_column, labels or {}))
    answers = read_answers(sheet, records, own_spellings(records))
    if not answers:
        raise DokimaError(
            'The sheet has no labels. Write attack or benign in its "label" column, and save it.'
        )
    decided = decisions(records, answers)
    copies = copies_that_follow(records, decided)
    table = relabelled(records, decided | copies)
    require_obeyed(records, table, ReadOptions(text_column, records.label_column, labels or {}), decided)
    if out:
        write_table(table, Path(out))
    done = Counter(status_of(records.labels[at], label) for at, label in decided.items())
    unlabelled = records.labels.count(None) - done[LABELLED]
    return Relabelling(table, done[CHANGED], done[CONFIRMED], done[LABELLED], len(copies), unlabelled)
