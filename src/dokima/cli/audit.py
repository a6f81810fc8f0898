"""`dokima audit`."""

from pathlib import Path
from typing import Annotated

import typer

import dokima
from dokima.cli.options import AsJson, Html, LabelColumn, Labels, Mirror, TextColumn, label_mapping
from dokima.cli.terminal import say, say_json

Files = list[Path] | None


def audit(
    files: Annotated[list[Path], typer.Argument(help="A file, a file per split, a folder or a release.")],
    external: Annotated[
        Files, typer.Option(help="Real text for the stop rule; repeatable. Default: the starter's sets.")
    ] = None,
    against: Annotated[Files, typer.Option(help="A benchmark that must not overlap; repeatable.")] = None,
    baseline: Annotated[Path | None, typer.Option(help="An earlier --json: only new findings fail.")] = None,
    html: Html = None,
    findings: Annotated[Path | None, typer.Option(help="Write every finding's rows as CSV or xlsx.")] = None,
    as_json: AsJson = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    label: Labels = None,
    mirror: Mirror = None,
) -> None:
    """Find the leaks, shortcuts and contradictions in a labelled corpus."""
    from dokima.cli.findings import show_audit

    result = dokima.audit(
        files,
        external=external or None,
        against=against or None,
        baseline=baseline,
        html=html,
        findings=findings,
        text_column=text_column,
        label_column=label_column,
        labels=label_mapping(label),
        mirror=mirror,
    )
    if as_json:
        say_json(result.to_json())
    else:
        show_audit(result)
        for path in filter(None, (html, findings)):
            say(f"Wrote {path}")
    raise typer.Exit(0 if result.verdict == "pass" else 1)
