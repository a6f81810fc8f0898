"""Scanning a table row by row, each a text or a chat, and writing its columns beside the verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.progress import track
from dokima.core.rows import Channel
from dokima.detect.chats import ChatVerdict, check_lengths
from dokima.detect.detector import Detector, check_channel
from dokima.detect.verdict import Verdict
from dokima.group.columns import one_table, with_columns
from dokima.messages.pieces import Piece
from dokima.tables.chats import ChatCells, chat_cells
from dokima.tables.fields import as_typed, cells, texts_of
from dokima.tables.inputs import Data, Part, read_parts, require_apart
from dokima.tables.lineage import Names
from dokima.tables.names import channel_of
from dokima.tables.rows import ReadOptions
from dokima.tables.write import require_writable, write_sheet

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class ScannedRow:
    """It has a verdict or an error, never both."""

    id: str
    """The row's own, or else its position."""
    verdict: Verdict | ChatVerdict | None
    error: str | None

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id} | (self.verdict.to_json() if self.verdict else {"error": self.error})


class _Record(NamedTuple):
    pieces: Sequence[Piece] = ()
    is_chat: bool = False
    error: str | None = None


def scan_table(
    data: Data,
    out: str | Path | None = None,
    *,
    channel: Channel = "prompt",
    model: str | Path = "fast",
    text_column: str | None = None,
) -> list[ScannedRow]:
    """Judge each row of files, a folder, a data frame, a dataset or a list of records.

    `channel` is for the texts that name none. `out` gets every column, with `verdict`, `score` and `reason`.
    """
    if out:
        require_apart([Path(out)], [data])
        require_writable(Path(out))
    channel, detector = check_channel(channel), Detector(model)
    parts = read_parts(data, ReadOptions(text_column).names)
    records = [record for part in parts for record in _records(part, text_column, channel)]
    verdicts = track(_verdicts(detector, records), "Rows scanned", len(records))
    results = [
        ScannedRow(name, verdict, record.error)
        for name, record, verdict in zip(Names(parts).ids(), records, verdicts, strict=True)
    ]
    if out:
        write_sheet(_beside(one_table(parts), results), Path(out))
    return results


def _records(part: Part, text_column: str | None, default: Channel) -> Iterator[_Record]:
    contents = chat_cells(part, text_column) or texts_of(part, text_column).to_pylist()
    for content, named in zip(contents, cells(part, "channel", as_typed), strict=True):
        try:
            if isinstance(content, ChatCells):
                record = _Record(content.pieces(), is_chat=True)
            else:
                record = _Record([Piece("text", content, channel_of(named or "", default))])
            check_lengths(record.pieces)
        except DokimaError as error:
            record = _Record(error=str(error))
        yield record


def _verdicts(detector: Detector, records: Sequence[_Record]) -> Iterator[Verdict | ChatVerdict | None]:
    for start in range(0, len(records), _ROWS_AT_ONCE):
        batch = records[start : start + _ROWS_AT_ONCE]
        pieces = [piece for record in batch for piece in record.pieces]
        found = iter(detector.scan_many([each.text for each in pieces], [each.channel for each in pieces]))
        for record in batch:
            own = [next(found) for _ in record.pieces]
            yield None if record.error else ChatVerdict.of(record.pieces, own) if record.is_chat else own[0]


def _beside(table: pa.Table, results: Sequence[ScannedRow]) -> pa.Table:
    verdicts, scores, reasons = zip(*map(_cells, results), strict=True)
    table = with_columns(table, {"verdict": verdicts, "score": [""] * len(results), "reason": reasons})
    return table.set_column(table.column_names.index("score"), "score", pa.array(scores, pa.float64()))


def _cells(result: ScannedRow) -> tuple[str, float | None, str]:
    """A chat goes by its worst text, whose place is the reason."""
    verdict, place = result.verdict, ""
    if verdict is None:
        return "error", None, result.error or ""
    if isinstance(verdict, ChatVerdict):
        if not verdict.results:
            return verdict.verdict, None, ""
        verdict = max(verdict.results, key=lambda each: (each.blocked, each.score))
        place = f" in {verdict.path}"
    cause = f"rule {verdict.rule}" if verdict.rule else "score"
    return verdict.verdict, verdict.score, cause + place if verdict.blocked else ""
