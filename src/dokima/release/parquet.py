"""Rows as a release stores them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dokima.core.errors import DokimaError
from dokima.core.hashing import digest
from dokima.core.rows import Row
from dokima.tables.parquet import read_parquet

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


def _row(record: dict[str, Any], split: str) -> Row:
    notes = dict(json.loads(record["provenance"]))
    withheld = notes.pop("withheld", None)
    record |= {"spans": tuple(map(tuple, record["spans"])), "provenance": notes}
    return Row(**record, split=split, withheld=withheld)


def read_split(path: Path, split: str) -> list[Row]:
    try:
        table = read_parquet(path, str(path)).select(SCHEMA.names)
        return [_row(record, split) for record in table.to_pylist()]
    except (pa.ArrowException, KeyError, ValueError, TypeError, RecursionError) as error:
        raise DokimaError(f"{path} is not a release's data ({error}). Get the release again.") from None


def corpus_digest(rows: Sequence[Row]) -> str:
    """Covers the rows' content and splits, whatever their order or the library that stored them."""
    return digest(*sorted(digest(row.split, json.dumps(_stored(row))) for row in rows))
