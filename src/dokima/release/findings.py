"""An audit's findings as a sheet to work through: one line for each row of each finding."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dokima.core.evidence import Audit
from dokima.core.rows import Row
from dokima.release.page import excerpt, visible
from dokima.tables.columns import table_of
from dokima.tables.read import SEPARATORS
from dokima.tables.write import write_table

_COLUMNS = ("check", "status", "finding", "detail", "row", "label", "split", "text")
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write_findings(audit: Audit, rows: Sequence[Row], path: Path) -> None:
    guard = _defused if path.suffix.lower() in SEPARATORS else str  # other formats say which cells are text
    lines = [[guard(visible(cell)) for cell in line] for line in _lines(audit, rows)]
    write_table(table_of({name: [line[at] for line in lines] for at, name in enumerate(_COLUMNS)}), path)


def _lines(audit: Audit, rows: Sequence[Row]) -> Iterator[tuple[str, ...]]:
    found = {name for check in audit.checks.values() for finding in check.findings for name in finding.rows}
    cells = {row.id: (str(row.label), row.split or "", excerpt(row.text)) for row in rows if row.id in found}
    for name, check in audit.checks.items():
        for number, finding in enumerate(check.findings, 1):
            for row in finding.rows or ("",):
                yield name, check.status, str(number), finding.detail, row, *cells.get(row, ("", "", ""))


def _defused(cell: str) -> str:
    """A spreadsheet runs a CSV cell that starts like a formula, quoted or not, unless an apostrophe leads."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
