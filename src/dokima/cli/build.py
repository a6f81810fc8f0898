"""`dokima build`, `init`, `lock` and `verify`."""

import gc
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import dokima
from dokima.cli.options import AsJson, Mirror
from dokima.cli.terminal import say, say_json

if TYPE_CHECKING:
    from dokima.flows.build import Build


def _show_withheld(result: "Build") -> None:
    reasons = sum((Counter(source.withheld) for source in result.manifest.sources.values()), Counter[str]())
    if not reasons:
        return
    counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
    say(f"Withheld {reasons.total():,} rows ({counts}). They are not in the release.")
    if result.withheld:
        # An earlier build's file was not checked against this release's evaluation rows.
        alone = list(result.withheld.parent.iterdir()) == [result.withheld]
        data = (result.folder, result.withheld.parent if alone else result.withheld)
        say(f"To train on them too: dokima train {shlex.join(map(str, data))} --out my-model")


def build(
    blueprint: Annotated[str, typer.Argument(help="starter, full or a TOML file.")] = "starter",
    out: Annotated[Path | None, typer.Option(help="The release's folder. Default: releases/NAME.")] = None,
    mirror: Mirror = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a different release in --out.")] = False,
    as_json: AsJson = False,
) -> None:
    """Build a frozen, audited corpus from a blueprint."""
    gc.set_threshold(1_000_000)  # rows make many objects and no cycles
    result = dokima.build(blueprint, out, mirror=mirror, replace=replace)
    if as_json:
        say_json(result.audit.to_json())
    else:
        from dokima.cli.findings import show_audit

        show_audit(result.audit)
        if result.published:
            say(f"Published {result.audit.rows:,} rows in {result.folder}")
        else:
            say(f"Stopped: no data was published. The evidence is in {result.folder / 'report.html'}")
        _show_withheld(result)
    raise typer.Exit(0 if result.published else 1)


def init(folder: Annotated[Path, typer.Argument(help="Where blueprint.toml goes.")] = Path()) -> None:
    """Write a commented blueprint to edit."""
    path = dokima.init(folder)
    say(f"Wrote {path}. Add your sources, then run: dokima build {shlex.quote(str(path))}")


def lock(blueprint: Annotated[str, typer.Argument(help="A TOML file.")]) -> None:
    """Pin a blueprint's remote files by SHA-256, in a lock file beside it."""
    say(f"Wrote {dokima.lock(blueprint)}")


def verify(
    release: Annotated[Path, typer.Argument(help="A release's folder.")], as_json: AsJson = False
) -> None:
    """Check a release's hashes and rerun the seven checks."""
    audit = dokima.verify(release)
    if as_json:
        say_json(audit.to_json())
    else:
        from dokima.cli.findings import show_audit

        show_audit(audit)
    raise typer.Exit(0 if audit.verdict == "pass" else 1)
