"""An audit in the terminal: a short table, then what to do about each fault."""

from collections.abc import Mapping

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from dokima.cli.terminal import printable
from dokima.core.evidence import Audit, CheckResult, Finding

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "bold red", "skipped": "dim", "inconclusive": "yellow"}
_FINDINGS_SHOWN, _ROWS_SHOWN = 3, 3
_PIPED_WIDTH = 120


def show_audit(audit: Audit) -> None:
    show_checks(audit.checks)
    verdict = Text(audit.verdict, _COLOURS[audit.verdict])
    _console().print(Text.assemble("\nVerdict: ", verdict, f" ({audit.rows:,} rows)"))


def show_checks(checks: Mapping[str, CheckResult]) -> None:
    console = _console()
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for name, check in checks.items():
        table.add_row(name, Text(check.status, _COLOURS[check.status]), _plain(check.summary))
    console.print(table)
    for name, check in checks.items():
        if check.status != "pass" and (check.findings or check.remedy):
            console.print(Text(f"\n{name}", _COLOURS[check.status]))
            lines = [_line(finding) for finding in check.findings[:_FINDINGS_SHOWN]]
            if check.count > _FINDINGS_SHOWN:
                lines.append(f"and {check.count - _FINDINGS_SHOWN:,} more")
            for line in [*lines, f"To do: {check.remedy}"] if check.remedy else lines:
                console.print(Padding(_plain(line), (0, 0, 0, 2), expand=False))


def _line(finding: Finding) -> str:
    if not finding.rows:
        return finding.detail
    more = ", ..." if len(finding.rows) > _ROWS_SHOWN else ""
    noun = "rows" if len(finding.rows) > 1 else "row"
    return f"{finding.detail} ({noun} {', '.join(finding.rows[:_ROWS_SHOWN])}{more})"


def _plain(text: str) -> Text:
    """A Text is never read as markup, and on one line it cannot pose as another line of the table."""
    return Text(printable(text).replace("\n", "\\n"))


def _console() -> Console:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    return console
