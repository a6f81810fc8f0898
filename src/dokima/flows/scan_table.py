"""`scan` of a table."""

from pathlib import Path

from dokima.core.rows import Channel
from dokima.detect.detector import Detector, check_channel
from dokima.scanning.batches import Scanned
from dokima.scanning.table import scan_rows, with_verdicts
from dokima.tables.inputs import Data, read_parts
from dokima.tables.output import one_table
from dokima.tables.rows import ReadOptions
from dokima.tables.write import require_outputs, write_sheet


def scan_table(
    data: Data,
    out: str | Path | None = None,
    *,
    channel: Channel = "prompt",
    model: str | Path = "fast",
    text_column: str | None = None,
) -> list[Scanned]:
    """Judge each row of files, a folder, a data frame, a dataset or a list of records.

    `channel` is for the texts that name none. `out` gets every column, with `verdict`, `score` and `reason`.
    """
    require_outputs([out], [data])
    channel, detector = check_channel(channel), Detector(model)
    parts = read_parts(data, ReadOptions(text_column).names)
    results = scan_rows(parts, detector, text_column, channel)
    if out:
        write_sheet(with_verdicts(one_table(parts), results), Path(out))
    return results
