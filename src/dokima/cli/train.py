"""`dokima train`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import dokima
from dokima.cli.options import AsJson, LabelColumn, Labels, Mirror, TextColumn, label_mapping
from dokima.cli.terminal import say, say_json

if TYPE_CHECKING:
    from dokima.flows.adapt import Adaptation
    from dokima.train.publish import Training


class TierName(StrEnum):
    fast = "fast"
    encoder = "encoder"


def train(
    data: Annotated[list[Path], typer.Argument(help="Labelled files, withheld rows, a release, or several.")],
    out: Annotated[Path, typer.Option(help="The model's folder. Name it again to resume.")],
    start: Annotated[
        list[str] | None,
        typer.Option(
            "--from", help="The model to start from, or none. Default: fast. A second adds its judges."
        ),
    ] = None,
    tier: Annotated[
        TierName | None, typer.Option(help="Default: fast. encoder needs the extra `train`.")
    ] = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    label: Labels = None,
    grid: Annotated[Path | None, typer.Option(help="A TOML file of trials, in place of a release's.")] = None,
    look: Annotated[
        bool, typer.Option(help="Judge by a release's gates, on its test and sealed rows.")
    ] = True,
    changed: Annotated[str, typer.Option(help="What was changed since the last look, for the ledger.")] = "",
    compare: Annotated[
        list[str] | None,
        typer.Option(help="Another guard to judge by a release's gates, as `evaluate` names it."),
    ] = None,
    mirror: Mirror = None,
    ledger: Annotated[
        Path | None,
        typer.Option(envvar="DOKIMA_LEDGER", help="Where looks are recorded. Default: your state folder."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Teach a detector your own rows, or train one on a release and judge it by the release's gates."""
    from dokima.train.publish import Training

    result = dokima.train_detector(
        data,
        out,
        tier=tier.value if tier else None,
        start=start or (),
        grid=grid,
        look=look,
        changed=changed,
        compare=compare or (),
        text_column=text_column,
        label_column=label_column,
        labels=label_mapping(label),
        mirror=mirror,
        ledger=ledger,
    )
    if as_json:
        say_json(result.to_json())
    elif not isinstance(result, Training):
        _show_adaptation(result)
    elif look:
        _show_gates(result)
    else:
        _show_choice(result)
    raise typer.Exit(0 if result.passed or not look else 1)


def _show_gates(training: "Training") -> None:
    from dokima.cli.findings import show_checks

    show_checks(training.gates)
    how_many = "All" if training.passed else "Not all"
    say(f"\n{how_many} gates pass. The model and its card are in {training.folder}")


def _show_choice(training: "Training") -> None:
    best = training.trials[0]
    for name, area in best.aurocs.items():
        say(f"{name}: AUROC {area:.3f}, recall {best.recalls[name]:.1%}")
    say(f"\nThe model is in {training.folder}. Run this again with --look to judge it by the gates.")


def _show_adaptation(result: "Adaptation") -> None:
    from dokima.cli.findings import show_checks

    if faults := {
        name: check for name, check in result.audit.checks.items() if check.status in ("fail", "warn")
    }:
        say("The audit found these faults in the rows. `dokima audit` lists them all.")
        show_checks({name: replace(check, findings=[], remedy="") for name, check in faults.items()})
    for name, comparison in result.comparisons.items():
        say(f"\nOn {name} ({comparison.rows:,}), from the starting model to the new one:")
        for figure, before, after in comparison.lines():
            say(f"  {figure}: {before} to {after}")
    say("")
    show_checks(result.checks)
    if any(check.status == "fail" for check in result.checks.values()):
        outcome = "is worse than"
    else:
        outcome = "was not found worse than" if result.passed else "could not be compared with"
    say(f"\nThe new model {outcome} the starting one. It and its card are in {result.folder}")
