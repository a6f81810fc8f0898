"""An audit's findings as a sheet to work through: one line for each row of each finding."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dokima.core.evidence import Audit
from dokima.core.rows import Row
from dokima.report.page import excerpt
from dokima.tables.columns import table_of
from dokima.tables.write import write_sheet
from dokima.text.visible import visible

_COLUMNS = ("check", "status", "finding", "detail", "row", "label", "split", "text")


def write_findings(audit: Audit, rows: Sequence[Row], path: Path) -> None:
    lines = [list(map(visible, line)) for line in _lines(audit, rows)]
    write_sheet(table_of({name: [line[at] for line in lines] for at, name in enumerate(_COLUMNS)}), path)


def _lines(audit: Audit, rows: Sequence[Row]) -> Iterator[tuple[str, ...]]:
    found = {name for check in audit.checks.values() for finding in check.findings for name in finding.rows}
    cells = {row.id: (str(row.label), row.split or "", excerpt(row.text)) for row in rows if row.id in found}
    for name, check in audit.checks.items():
        for number, finding in enumerate(check.findings, 1):
            for row in finding.rows or ("",):
                yield name, check.status, str(number), finding.detail, row, *cells.get(row, ("", "", ""))
