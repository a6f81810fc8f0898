"""CSV and TSV. Every cell stays the text that was typed, and a broken row is named, never skipped."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterator
from functools import reduce
from itertools import islice
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.tables.columns import BATCH_ROWS
from dokima.tables.header import HEAD_ROWS, column_names, find_header

_BLOCK_BYTES = 2**23
_QUOTING = (
    'A cell that holds the separator, a quote or a line break goes in quotes, with its own doubled ("").'
)


def read_delimited(
    stream: io.TextIOWrapper, where: str, names: Collection[str], usual: str
) -> tuple[pa.Table, list[str]]:
    """The table, and the lines above its header."""
    csv.field_size_limit(2**31 - 1)
    head = list(islice(stream, HEAD_ROWS))
    skipped, options = _layout(head, names, usual)
    if titles := [line.strip() for line in head[:skipped] if line.strip()]:
        log.info("%s: the header is on line %d; the lines above it are not rows", where, skipped + 1)
    try:
        return _read_rows(stream, where, head, skipped, options), titles
    except DokimaError:
        _refuse_backslashes(stream, where, options["delimiter"])
        raise


def _read_rows(
    stream: io.TextIOWrapper, where: str, head: list[str], skipped: int, options: dict[str, Any]
) -> pa.Table:
    if options["delimiter"] == "\t" and _quotes_are_text(stream, skipped, where):
        _refuse_backslashes(stream, where, "\t")
        options = options | {"quoting": csv.QUOTE_NONE}

    stream.seek(0)
    reader = csv.reader(islice(stream, skipped, None), strict=True, **options)
    records = _records(reader, where, skipped)
    header = next(records, None)
    if header is None:
        return pa.table({})
    schema = pa.schema((name, pa.string()) for name in column_names(header, where))
    is_standard = stream.encoding.startswith("utf-8") and options.keys() == {"delimiter"}
    header_end = skipped + reader.line_num
    if is_standard and header_end < len(head):
        start = len("".join(head[:header_end]).encode(stream.encoding))
        if (table := _read_quickly(stream, start, schema, options["delimiter"])) is not None:
            return table
    tables = [schema.empty_table()]
    while batch := list(islice(records, BATCH_ROWS)):
        tables.append(pa.table([pa.array(c, pa.string()) for c in zip(*batch, strict=True)], schema=schema))
    return pa.concat_tables(tables)


def _refuse_backslashes(stream: io.TextIOWrapper, where: str, separator: str) -> None:
    """Writers that escape quotes so disagree on every other backslash, so reading on would be a guess."""
    edge = re.escape(separator)
    # A quoted cell whose first inner quote follows a backslash, and is not one of a doubled pair.
    escaped = re.compile(rf'(?:^|{edge}) ?"[^"]*\\"(?!"(?![{edge}\r\n]|$))(?![{edge}\r\n]|$)')
    stream.seek(0)
    for number, line in enumerate(stream, 1):
        if '\\"' in line and escaped.search(line):
            raise DokimaError(
                f'{where}, line {number}: quotes are escaped with backslashes (\\"), where CSV doubles them '
                '(""). Export it again with doubled quotes, or as JSON Lines.'
            ) from None


def _read_quickly(stream: io.TextIOWrapper, start: int, schema: pa.Schema, separator: str) -> pa.Table | None:
    """Arrow is several times faster, but forgives broken quotes. So it reads only files that are flawless."""
    from pyarrow import compute
    from pyarrow import csv as arrow_csv

    # Arrow's own map: its threads may free the buffer while Python shuts down, which would abort with mmap's.
    with pa.memory_map(os.fspath(stream.name)) as mapped:
        body = mapped.read_buffer()[start - 1 :]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, pa.array([0, body.size]).buffers()[1], body])
    cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}\r\n][^{separator}\r\n]*|)'
    if not compute.match_substring_regex(whole, rf"\A(?:[{separator}\r\n]{cell})*\z")[0].as_py():
        return None
    # Arrow drops the LF of a CRLF that straddles two blocks, even inside quotes.
    if any(
        body[at - 1 : at + 1].to_pybytes() == b"\r\n" for at in range(_BLOCK_BYTES, body.size, _BLOCK_BYTES)
    ):
        return None
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=schema.names, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types=schema),
        )
    except pa.ArrowInvalid:
        return None
    blanks = (compute.match_substring_regex(column, r"^[\s\pZ]*$") for column in table.columns)
    return None if compute.any(reduce(compute.and_, blanks)).as_py() else table


def _layout(head: list[str], names: Collection[str], usual: str) -> tuple[int, dict[str, Any]]:
    """The header's line, and the separator under which it names the most known columns."""
    layouts = []
    for separator in dict.fromkeys(usual + ",;\t|"):
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in head]
        index, known = find_header(rows, names)
        layouts.append(((known, len(rows[index]) if rows else 0), index, separator))
    _, index, separator = max(layouts, key=lambda layout: layout[0])
    header = "".join(head[index : index + 1])
    spaced = 0 < header.count(separator) == header.count(separator + " ")
    return index, {"delimiter": separator} | ({"skipinitialspace": True} if spaced else {})


def _quotes_are_text(stream: io.TextIOWrapper, skipped: int, where: str) -> bool:
    """Many TSV writers never quote. Then every line is a whole row, and a stray quote is part of its text."""
    stream.seek(0)
    lines = (line for line in islice(stream, skipped, None) if line.strip())
    header = next(lines, "")
    tabs = header.count("\t")
    if not tabs or header.startswith('"') or any(line.count("\t") != tabs for line in lines):
        return False
    stream.seek(0)
    reader = csv.reader(islice(stream, skipped, None), delimiter="\t", strict=True)
    try:
        joined = [number for number, _ in enumerate(reader, 1) if reader.line_num != number]
    except csv.Error:
        return True
    if joined:
        raise DokimaError(
            f"{where}, line {skipped + joined[0]}: a quote opens here and closes on a later line, yet each "
            "line looks like a row of its own.\nRemove the quote, or save the file as CSV or JSON Lines."
        )
    return False


def _records(reader: Any, where: str, skipped: int) -> Iterator[list[str]]:
    """The header and then the rows, all of one width. Rows with nothing in them are not rows."""
    width, last_line = 0, 0
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                width = width or len(cells)
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    raise DokimaError(
                        f"{where}, line {skipped + last_line + 1}: the header has {width} cells; this row, "
                        f'starting "{cells[0][:30]}", has {len(cells)}.\n{_QUOTING}'
                    )
                yield cells[:width]
            last_line = reader.line_num
    except csv.Error as error:
        line = skipped + last_line + 1
        raise DokimaError(f"{where}, line {line}: a quote is not closed properly.\n{_QUOTING}") from error
