"""Rows as a release stores them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dokima.core.chance import digest
from dokima.core.errors import DokimaError
from dokima.core.rows import Row

_NAMES = ("family", "channel", "lang", "source", "license", "origin", "seed", "carrier", "document", "group")
SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("text", pa.string()),
        ("label", pa.int64()),
        *((name, pa.string()) for name in _NAMES),
        ("spans", pa.list_(pa.list_(pa.int64()))),
        ("provenance", pa.string()),
    ]
)


def _stored(row: Row) -> dict[str, Any]:
    record = {name: getattr(row, name) for name in SCHEMA.names}
    notes = {**row.provenance, "withheld": row.withheld} if row.withheld else row.provenance
    return record | {"provenance": json.dumps(notes, sort_keys=True, ensure_ascii=False)}


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.Table.from_pylist([_stored(row) for row in rows], SCHEMA)
    if any(row.withheld for row in rows):  # so that the file publishes nothing if it is named as a source
        table = table.append_column("private", pa.array([bool(row.withheld) for row in rows]))
    pq.write_table(table, path, compression="zstd", row_group_size=10_000)


def read_split(path: Path, split: str) -> list[Row]:
    try:
        table = pq.read_table(path, columns=SCHEMA.names)
    except pa.ArrowException as error:
        raise DokimaError(f"{path} is not a release's data ({error}). Get the release again.") from None
    rows = []
    for record in table.to_pylist():
        record |= {
            "spans": tuple(map(tuple, record["spans"])),
            "provenance": json.loads(record["provenance"]),
        }
        rows.append(Row(**record, split=split, withheld=record["provenance"].pop("withheld", None)))
    return rows


def corpus_digest(rows: Sequence[Row]) -> str:
    """Covers the rows' content and splits, whatever their order or the library that stored them."""
    return digest(*sorted(digest(row.split, json.dumps(_stored(row))) for row in rows))
