"""An audit in the terminal: a short table, then what to do about each fault."""

import textwrap
from collections.abc import Mapping

from rich.console import Console
from rich.text import Text

from dokima.core.evidence import Audit, CheckResult, Finding
from dokima.text.visible import visible

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "bold red", "skipped": "dim", "inconclusive": "yellow"}
_FINDINGS_SHOWN, _ROWS_SHOWN = 3, 3
_PIPED_WIDTH = 120


def show_audit(audit: Audit) -> None:
    show_checks(audit.checks)
    _show(Text.assemble("\nVerdict: ", (audit.verdict, _COLOURS[audit.verdict]), f" ({audit.rows:,} rows)"))


def show_checks(checks: Mapping[str, CheckResult]) -> None:
    width = max(map(len, checks), default=0)
    for name, check in checks.items():
        status = (f"{check.status:7}  ", _COLOURS[check.status])
        _show(Text.assemble(f"{name:{width}}  ", status), check.summary)
    for name, check in checks.items():
        if check.status != "pass" and (check.findings or check.remedy):
            _show(Text(f"\n{name}", _COLOURS[check.status]))
            for finding in check.findings[:_FINDINGS_SHOWN]:
                _show(Text("  - "), _line(finding))
            if check.count > _FINDINGS_SHOWN:
                _show(Text("  - "), f"and {check.count - _FINDINGS_SHOWN:,} more")
            if check.remedy:
                _show(Text("  To do: "), check.remedy)


def _line(finding: Finding) -> str:
    if not finding.rows:
        return finding.detail
    more = ", ..." if len(finding.rows) > _ROWS_SHOWN else ""
    noun = "rows" if len(finding.rows) > 1 else "row"
    return f"{finding.detail} ({noun} {', '.join(finding.rows[:_ROWS_SHOWN])}{more})"


def _show(lead: Text, words: str = "") -> None:
    """Wraps the words beside the lead. They are never markup, and cannot pose as a line of their own."""
    console = Console(highlight=False, soft_wrap=True)
    room = max((console.width if console.is_terminal else _PIPED_WIDTH) - len(lead), 30)
    lines = textwrap.wrap(visible(words), room, break_on_hyphens=False)
    console.print(lead + f"\n{' ' * len(lead)}".join(lines))
