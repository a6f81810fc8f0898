"""Which rows a repaired copy of a corpus leaves out, and why."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa

from dokima.checks.benchmark_overlap import benchmark_overlap
from dokima.checks.labels import labels
from dokima.checks.subject import Subject
from dokima.core.errors import DokimaError
from dokima.core.rows import BENIGN
from dokima.tables.inputs import Data, Part
from dokima.tables.output import one_table, with_columns
from dokima.tables.outside import read_benchmarks
from dokima.tables.rows import ReadOptions, has_labels, reviewed, rows_by_record


def reasons_to_set_aside(subject: Subject, labelled: Sequence[bool]) -> dict[int, str]:
    """By position. Of two rows that contradict each other both go, since neither is known to be right."""
    rows = [replace(row, id=str(at)) for at, row in enumerate(subject.rows)]
    reasons: dict[int, list[str]] = {}
    for check, judged in ((labels, list(compress(rows, labelled))), (benchmark_overlap, rows)):
        for finding in check(replace(subject, rows=judged)).findings:
            for name in finding.rows:
                reasons.setdefault(int(name), []).append(f"{check.__name__}: {finding.detail}")
    return {at: "; ".join(reasons[at]) for at in sorted(reasons)}


def repair(
    parts: list[Part], options: ReadOptions, against: Data | None
) -> tuple[list[Part], list[bool], pa.Table]:
    """The parts without the rows to set aside, which rows are kept, and the others."""
    protected = () if against is None else read_benchmarks(against, options)
    records = rows_by_record(parts, options, unlabelled=BENIGN, splits=False, keep_unreviewed=True)
    subject = Subject([row for rows in records for row in rows], protected=protected)
    owners = [number for number, rows in enumerate(records) for _ in rows]
    labelled = (
        reviewed(parts, options)
        if all(has_labels(part, options) for part in parts)
        else [False] * len(records)
    )
    by_row = reasons_to_set_aside(subject, [labelled[number] for number in owners])
    reasons = {owners[at]: reason for at, reason in by_row.items()}
    if len(reasons) == len(records):
        raise DokimaError(f"Every row would be set aside, the first for {reasons[0]}. Nothing was written.")
    leaving = np.isin(np.arange(len(records)), list(reasons))
    added = {"row": [str(at + 1) for at in reasons], "reason": list(reasons.values())}
    masks = np.split(~leaving, np.cumsum([part.table.num_rows for part in parts])[:-1])
    kept = [part._replace(table=part.table.filter(mask)) for part, mask in zip(parts, masks, strict=True)]
    return kept, (~leaving).tolist(), with_columns(one_table(parts).filter(leaving), added)
