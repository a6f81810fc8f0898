"""`review`: a sheet of the rows that are most worth a person's look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.detect.detector import Detector
from dokima.labelling.near_copies import without_near_copies
from dokima.labelling.opinions import ask
from dokima.labelling.ranking import best_first, wrong_labels
from dokima.labelling.records import read_records
from dokima.labelling.sheet import keep_if_filled_in, sheet_of
from dokima.labelling.shortlist import doubtful_traffic, unreviewed_first
from dokima.tables.inputs import Data
from dokima.tables.rows import ReadOptions
from dokima.tables.write import require_outputs, write_sheet

USUAL_ROWS = 200
_SHIPPED = "fast"


@dataclass(frozen=True)
class Review:
    sheet: pa.Table = field(repr=False)
    rows: int
    unlabelled: int
    likely_wrong: int
    """How many of the labels are expected to be wrong, on the sheet or not."""

    def to_json(self) -> dict[str, Any]:
        counts = {"rows": self.rows, "unlabelled": self.unlabelled, "likely_wrong": self.likely_wrong}
        return counts | {"sheet_rows": self.sheet.num_rows}


def review(
    data: Data,
    out: str | Path | None = None,
    *,
    top: int | None = None,
    model: str | Path | Sequence[str | Path] = _SHIPPED,
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Review:
    """Rank likely wrong labels and doubtful unlabelled rows, and write the first `top` of them to `out`.

    `model` is the detector to be improved. Any further ones, and `fast`, give second opinions.
    """
    if top is not None and top < 1:
        raise DokimaError(f"--top {top}: give the number of rows for the sheet, 1 or more.")
    require_outputs([out], [data])
    models = [model] if isinstance(model, str | Path) else model
    detectors = {str(name): Detector(name) for name in (*models, _SHIPPED)}
    records = read_records(data, ReadOptions(text_column, label_column, labels or {}))

    log.info("Ranking %s rows", f"{len(records.rows):,}")
    opinions = [ask(name, detector, records.rows) for name, detector in detectors.items()]
    labelled = [at for at, label in enumerate(records.labels) if label is not None]
    suspects = wrong_labels(records.rows, labelled, opinions) if labelled else []
    likely_wrong = round(sum(suspect.worth for suspect in suspects))
    top = top or max(USUAL_ROWS, 2 * likely_wrong)

    ranked = best_first([*unreviewed_first(records, suspects), *doubtful_traffic(records, opinions, top)])
    chosen = without_near_copies(records.rows, records.labels, ranked, top)
    sheet = sheet_of(records, chosen, opinions[0].verdicts)
    if out:
        keep_if_filled_in(Path(out))
        write_sheet(sheet, Path(out))
    return Review(sheet, len(records.rows), len(records.rows) - len(labelled), likely_wrong)
