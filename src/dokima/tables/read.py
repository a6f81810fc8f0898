"""One file as an Arrow table, with every row and column as it was typed."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.tables.compressed import suffix_of, unpacked
from dokima.tables.delimited import read_delimited
from dokima.tables.records import json_records, parse_json, table_of_records
from dokima.tables.synonyms import Asked, merged

SEPARATORS = {".csv": ",", ".tsv": "\t"}
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (*SEPARATORS, ".json", *JSON_LINES, ".parquet", ".xlsx")


def read_table(path: Path, asked: Asked | None = None) -> pa.Table:
    suffix, where = suffix_of(path), str(path)
    if not path.exists():
        raise DokimaError(f"{path}: there is no such file.")
    if suffix not in SUFFIXES:
        raise DokimaError(
            f"{path}: this kind of file is not read. Use one of {', '.join(SUFFIXES)}, also as .gz or .zst."
        )
    with unpacked(path, where) as plain:
        table, _ = read_as(suffix, plain, where, asked or {})
    return table


def read_as(
    suffix: str, path: Path, where: str, asked: Asked, encoding: str | None = None
) -> tuple[pa.Table, list[str]]:
    """The table in a plain file whose own name says nothing, and the titles that stand above its header."""
    titles: list[str] = []
    if suffix == ".parquet":
        from dokima.tables.parquet import read_parquet

        table = read_parquet(path, where)
    elif suffix == ".xlsx":
        from dokima.tables.sheets import read_workbook

        table, titles = read_workbook(path, where, asked.values())
    else:
        with open_text(path, where, encoding) as stream:
            if suffix in SEPARATORS:
                table, titles = read_delimited(stream, where, asked.values(), SEPARATORS[suffix])
            else:
                table = table_of_records(json_records(parse_json(stream, where), where), where)
    if not table.num_rows:
        raise DokimaError(f"{where}: there are no rows in it.")
    return merged(table, asked, where), titles


@contextmanager
def open_text(path: Path, where: str, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    with path.open("rb") as file:
        stream = io.TextIOWrapper(file, encoding or json.detect_encoding(file.peek(4)), newline="")
        try:
            yield stream
        except UnicodeDecodeError as error:
            file.seek(0)
            before = file.read().decode(stream.encoding, "replace").partition("\ufffd")[0]
            line = before.count("\n") + 1
            raise DokimaError(
                f"{where}, line {line}: the text is not {encoding or 'UTF-8'}. "
                'Save it as UTF-8 (in Excel, "CSV UTF-8"); a blueprint may instead give its `encoding`.'
            ) from error


def with_constants(table: pa.Table, constants: Mapping[str, str | None]) -> pa.Table:
    """Add a partition's columns. One that the file has too stays as it is there."""
    for name, value in constants.items():
        if name not in table.column_names:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), table.num_rows))
    return table
