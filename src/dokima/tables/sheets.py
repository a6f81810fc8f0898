"""Excel workbooks."""

import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

import openpyxl
import pyarrow as pa
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import range_boundaries

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.tables.columns import cell_text, find_column, records, table_of, values
from dokima.tables.compressed import require_within_limit
from dokima.tables.header import HEAD_ROWS, column_names, find_header
from dokima.tables.names import keyword, meanings, spelt_like
from dokima.tables.records import table_of_records

_MOST_CELL_CHARS, _MOST_SHEET_ROWS = 32_767, 1_048_575  # Excel's own limits
_RETURN = "_x000D_"  # how Excel keeps a carriage return, which XML would drop


class _Sheet(NamedTuple):
    rows: dict[int, list[Any]]
    """Those that hold anything, by their number."""
    merges: list[tuple[int, int, int, int]]
    """Left, top, right and bottom, counted from 1."""


def read_workbook(path: Path, where: str, names: Collection[str]) -> tuple[pa.Table, list[str]]:
    """The one sheet that has a text column, or several such sheets if they are named after splits.

    With it come the titles: the sheet's name, and what stands above its header.
    """
    sheets = {
        name: _table(sheet, f"{where}, sheet {name}", names) for name, sheet in _sheets(path, where).items()
    }

    def has_text(table: pa.Table) -> bool:
        return bool(find_column(table, "text")) or any(spelt_like(name, table.column_names) for name in names)

    with_text = [title for title, (table, _) in sheets.items() if has_text(table)]
    wanted = with_text or list(sheets)[:1]
    titles = [line for title in wanted for line in (title, *sheets[title][1])]
    if len(wanted) < 2:
        if len(sheets) > 1:
            log.info("%s: reading the sheet %s; no other has a text column", where, wanted[0])
        return sheets[wanted[0]][0] if wanted else pa.table({}), titles
    if not all(keyword(title) in meanings("splits") for title in wanted):
        raise DokimaError(
            f"{where}: several sheets hold rows ({', '.join(wanted)}).\n"
            "Save each as a file of its own, or name the sheets train, val and test."
        )
    rows = ({"split": title} | record for title in wanted for record in records(sheets[title][0]))
    return table_of_records(rows, where), titles


def _sheets(path: Path, where: str) -> dict[str, _Sheet]:
    """The sheets that hold anything."""
    try:
        with zipfile.ZipFile(path) as archive:
            require_within_limit(sum(member.file_size for member in archive.infolist()), path, where)
        with path.open("rb") as results, path.open("rb") as formulas:
            books = [
                openpyxl.load_workbook(results, read_only=True, data_only=True),
                openpyxl.load_workbook(formulas, read_only=True),
            ]
            pairs = zip(*(book.worksheets for book in books), strict=True)
            sheets = {a.title: _Sheet(_sheet_rows(a, b), _merges(a)) for a, b in pairs}
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise DokimaError(f"{where}: not a readable xlsx workbook ({error}). Save it again.") from error
    return {title: sheet for title, sheet in sheets.items() if sheet.rows}


def _sheet_rows(results: Any, formulas: Any) -> dict[int, list[Any]]:
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # some writers understate the size, which would hide rows
    # A script that writes the text "=1+1" leaves a formula that was never worked out. It is still the text.
    rows = (
        [_unescaped(typed if result is None else result) for result, typed in zip(*pair, strict=True)]
        for pair in zip(results.values, formulas.values, strict=True)
    )
    return {number: row for number, row in enumerate(rows, 1) if any(cell_text(cell).strip() for cell in row)}


def _merges(sheet: Any) -> list[tuple[int, int, int, int]]:
    """openpyxl would make an object for each merged cell, and a range may name billions."""
    merges = []
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                left, top, right, bottom = range_boundaries(element.attrib["ref"])
                merges.append((left or 1, top or 1, right or 2**14, bottom or 2**20))  # as in B:B
            element.clear()
    return merges


def _unescaped(value: Any) -> Any:
    return value.replace(_RETURN, "\r") if isinstance(value, str) else value


def _table(sheet: _Sheet, where: str, names: Collection[str]) -> tuple[pa.Table, list[str]]:
    rows = list(sheet.rows.values())
    head = [list(map(cell_text, row)) for row in rows[:HEAD_ROWS]]
    start, _ = find_header(head, names)
    if start:
        log.info("%s: the rows above the header are not read", where)
    _fill_merged(sheet, start)
    columns = [c for c in zip_longest(*rows[start:]) if any(cell is not None for cell in c)]
    header = column_names([cell_text(column[0]) for column in columns], where)
    table = table_of({name: column[1:] for name, column in zip(header, columns, strict=True)})
    return table, [" ".join(row).strip() for row in head[:start]]


def _fill_merged(sheet: _Sheet, header_at: int) -> None:
    """A merged cell is stored once, and speaks for every row and named column that it spans."""
    header, *numbers = list(sheet.rows)[header_at:]
    named = [at for at, name in enumerate(sheet.rows[header]) if name is not None]
    for left, top, right, bottom in sheet.merges:
        corner = sheet.rows.get(top, [])[left - 1 : left]
        if top <= header or not corner:
            continue
        spanned = [at for at in named if left <= at + 1 <= right]
        for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
            row = sheet.rows[number]
            for at in spanned:
                row += [None] * (at + 1 - len(row))
                row[at] = corner[0] if row[at] is None else row[at]


def write_workbook(table: pa.Table, path: Path, where: str) -> None:
    if table.num_rows > _MOST_SHEET_ROWS:
        raise DokimaError(f"{where}: a sheet cannot hold {table.num_rows:,} rows. Write CSV or Parquet.")
    names = table.column_names
    rows = [names, *zip(*(map(_cell_value, values(table, name)) for name in names), strict=True)]
    for number, row in enumerate(rows):
        texts = (cell for cell in row if isinstance(cell, str))
        if any(len(text) > _MOST_CELL_CHARS or ILLEGAL_CHARACTERS_RE.search(text) for text in texts):
            raise DokimaError(
                f"{where}, row {number}: a sheet cannot hold control characters, or more than "
                f"{_MOST_CELL_CHARS:,} characters in a cell. Write CSV, JSON Lines or Parquet."
            )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("rows")
    for row in rows:
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # or a text that starts with = would be run as a formula
        sheet.append(cells)
    book.save(path)


def _cell_value(value: Any) -> Any:
    """What a sheet would round or refuse is written as text."""
    inexact = isinstance(value, int) and abs(value) >= 10**15
    foreign = isinstance(value, str | bytes | list | dict) or getattr(value, "tzinfo", None)
    return cell_text(value).replace("\r", _RETURN) if inexact or foreign else value
