"""Scanning a table row by row, each a text or a chat, and putting the verdicts beside its columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.progress import track
from dokima.core.rows import Channel
from dokima.detect.chats import ChatVerdict, check_lengths
from dokima.detect.detector import Detector
from dokima.messages.pieces import Piece
from dokima.scanning.batches import Scanned, scan_inputs
from dokima.scanning.streams import ScanInput
from dokima.tables.chats import request_cells
from dokima.tables.fields import as_typed, cells
from dokima.tables.inputs import Part
from dokima.tables.lineage import Names
from dokima.tables.names import channel_of
from dokima.tables.output import with_columns


def _records(part: Part, text_column: str | None, default: Channel) -> Iterator[ScanInput]:
    contents = request_cells(part, text_column)
    for (text, request), named in zip(contents, cells(part, "channel", as_typed), strict=True):
        try:
            if request is None:
                record = ScanInput({}, text, channel_of(named or "", default))
            else:
                beside = [Piece("text", text, channel_of(named or "", default))] if text else []
                record = ScanInput({}, chat=[*request.pieces(), *beside])
            check_lengths(record.pieces)
        except DokimaError as error:
            record = ScanInput({}, error=str(error))
        yield record


def scan_rows(
    parts: list[Part], detector: Detector, text_column: str | None, channel: Channel
) -> list[Scanned]:
    records = [record for part in parts for record in _records(part, text_column, channel)]
    named = [
        replace(each, place={"id": name}) for each, name in zip(records, Names(parts).ids(), strict=True)
    ]
    return list(track(scan_inputs(named, detector), "Rows scanned", len(named)))


def with_verdicts(table: pa.Table, results: Sequence[Scanned]) -> pa.Table:
    verdicts, scores, reasons = zip(*map(_cells, results), strict=True)
    table = with_columns(table, {"verdict": verdicts, "score": [""] * len(results), "reason": reasons})
    return table.set_column(table.column_names.index("score"), "score", pa.array(scores, pa.float64()))


def _cells(result: Scanned) -> tuple[str, float | None, str]:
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
