"""Excel workbooks."""

import zipfile
from collections.abc import Collection
from itertools import zip_longest
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow as pa
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_UNPACKED_BYTES
from dokima.core.progress import log
from dokima.tables.columns import as_text, find_column, keyword, meanings, records, table_of, values
from dokima.tables.header import HEAD_ROWS, column_names, find_header
from dokima.tables.records import table_of_records

_MOST_CELL_CHARS, _MOST_SHEET_ROWS = 32_767, 1_048_575  # Excel's own limits
_RETURN = "_x000D_"  # how Excel keeps a carriage return, which XML would drop


def read_workbook(path: Path, names: Collection[str]) -> pa.Table:
    """The one sheet that has a text column, or several such sheets if they are named after splits."""
    sheets = {title: _table(rows, f"{path}, sheet {title}", names) for title, rows in _cells(path).items()}
    wanted = {
        title: table
        for title, table in sheets.items()
        if find_column(table, "text") or set(map(keyword, names)) & set(map(keyword, table.column_names))
    }
    if len(wanted) < 2:
        title = next(iter(wanted or sheets), None)
        if len(sheets) > 1:
            log.info("%s: reading the sheet %s; no other has a text column", path, title)
        return pa.table({}) if title is None else sheets[title]
    if not all(keyword(title) in meanings("splits") for title in wanted):
        raise DokimaError(
            f"{path}: several sheets hold rows ({', '.join(wanted)}).\n"
            "Save each as a file of its own, or name the sheets train, val and test."
        )
    rows = ({"split": title} | record for title, table in wanted.items() for record in records(table))
    return table_of_records(rows, str(path))


def _cells(path: Path) -> dict[str, list[list[Any]]]:
    """The rows that hold anything, of each sheet that has some."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise DokimaError(f"{path}: it unpacks to more than the limit of 1 GiB. Save it as CSV.")
        with path.open("rb") as results, path.open("rb") as formulas:
            books = [
                openpyxl.load_workbook(results, True, data_only=True),
                openpyxl.load_workbook(formulas, True),
            ]
            sheets = {a.title: _sheet_rows(a, b) for a, b in zip(*(x.worksheets for x in books), strict=True)}
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise DokimaError(f"{path}: not a readable xlsx workbook ({error}). Save it again.") from error
    return {title: rows for title, rows in sheets.items() if rows}


def _sheet_rows(results: Any, formulas: Any) -> list[list[Any]]:
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # some writers understate the size, which would hide rows
    # A script that writes the text "=1+1" leaves a formula that was never worked out. It is still the text.
    rows = (
        [_unescaped(typed if result is None else result) for result, typed in zip(*pair, strict=True)]
        for pair in zip(results.values, formulas.values, strict=True)
    )
    return [row for row in rows if any(as_text(cell).strip() for cell in row)]


def _unescaped(value: Any) -> Any:
    return value.replace(_RETURN, "\r") if isinstance(value, str) else value


def _table(rows: list[list[Any]], where: str, names: Collection[str]) -> pa.Table:
    start, _ = find_header([list(map(as_text, row)) for row in rows[:HEAD_ROWS]], names)
    if start:
        log.info("%s: the rows above the header are not read", where)
    columns = [c for c in zip_longest(*rows[start:]) if any(cell is not None for cell in c)]
    header = column_names([as_text(column[0]) for column in columns], where)
    return table_of({name: column[1:] for name, column in zip(header, columns, strict=True)})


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
    return as_text(value).replace("\r", _RETURN) if inexact or foreign else value
