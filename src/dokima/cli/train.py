"""`dokima train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import dokima
from dokima.cli.build import Mirror
from dokima.cli.terminal import say, say_json


class TierName(StrEnum):
    fast = "fast"
    encoder = "encoder"


def train(
    release: Annotated[Path, typer.Argument(help="A release's folder.")],
    out: Annotated[Path, typer.Option(help="The model's folder. Name it again to resume.")],
    tier: Annotated[TierName, typer.Option(help="encoder needs the extra `train`.")] = TierName.fast,
    compare: Annotated[
        list[str] | None,
        typer.Option(help="Another guard to measure on the same rows, as `evaluate` names it."),
    ] = None,
    mirror: Mirror = None,
    ledger: Annotated[
        Path | None,
        typer.Option(envvar="DOKIMA_LEDGER", help="Where looks are recorded. Default: your state folder."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Train a detector on a release, and judge it by the gates that the release fixed."""
    from dokima.cli.findings import show_checks

    training = dokima.train_detector(
        release, out, tier=tier.value, compare=compare or (), mirror=mirror, ledger=ledger
    )
    if as_json:
        say_json(training.to_json())
    else:
        show_checks(training.gates)
        say(f"\n{'All' if training.passed else 'Not all'} gates pass. The model and its card are in {out}")
    raise typer.Exit(0 if training.passed else 1)
