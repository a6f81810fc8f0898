"""`dokima split`."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import dokima
from dokima.cli.options import AsJson, LabelColumn, Labels, TextColumn, label_mapping
from dokima.cli.terminal import say, say_json
from dokima.core.errors import DokimaError

if TYPE_CHECKING:
    from dokima.flows.split import SplitResult


def split(
    files: Annotated[list[Path], typer.Argument(help="A file, several files or a folder.")],
    out: Annotated[Path, typer.Option(help="Write the rows here, with `group` and `split`.")],
    ratios: Annotated[str, typer.Option(help="Train, val and test.")] = "80,10,10",
    seed: Annotated[int, typer.Option(help="Another seed deals the groups another way.")] = 0,
    keep: Annotated[
        list[Path] | None,
        typer.Option(metavar="OLD", help="An earlier output or release, whose rows keep their splits."),
    ] = None,
    set_aside: Annotated[
        Path | None, typer.Option(help="Repair: move contradictory and benchmark rows here, with reasons.")
    ] = None,
    against: Annotated[list[Path] | None, typer.Option(help="A benchmark to keep out; repeatable.")] = None,
    approximate: Annotated[
        bool, typer.Option("--approximate", help="MinHash alone: for millions of rows; misses some pairs.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run --approximate on Dask, over Parquet shards.")
    ] = None,
    as_json: AsJson = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    label: Labels = None,
) -> None:
    """Split rows into train, val and test, with no copy or near-copy on two sides."""

    # Imports and cells make many objects and no cycles. Searching them takes a tenth of a small run.
    gc.set_threshold(1_000_000)
    try:
        shares = [float(share) for share in ratios.split(",")]
    except ValueError as error:
        raise DokimaError(f"--ratios {ratios}: write three numbers, such as 80,10,10.") from error
    result = dokima.split(
        files,
        out,
        ratios=shares,
        seed=seed,
        keep=keep or None,
        against=against or None,
        set_aside=set_aside,
        approximate=approximate,
        scheduler=scheduler,
        text_column=text_column,
        label_column=label_column,
        labels=label_mapping(label),
    )
    if as_json:
        say_json(result.to_json())
    else:
        _show(result)
        if result.set_aside is not None:
            say(f"Rows set aside in {set_aside}: {result.set_aside.num_rows:,}")
        say(f"Wrote {out}")
    raise typer.Exit(1 if result.faults else 0)


def _show(result: "SplitResult") -> None:
    rows = len(result.groups)
    say(f"{rows:,} rows in {result.group_count:,} groups")
    for name, size in result.sizes.items():
        say(f"  {name:<5} {size:>11,} {size / rows:>7.1%}")
    if missed := result.missed:
        say(
            f"Approximate: MinHash alone missed an estimated {missed.pairs:,} near-duplicate pairs (at most "
            f"about {missed.pairs_at_most:,}), by an exact search for {missed.sampled_rows:,} of the rows."
        )
    else:
        say("Exact: no copy or near-copy is in two splits.")
    if result.kept is not None:
        say(f"Kept in their splits: {result.kept:,} rows. Moved to train, to stop a leak: {result.moved:,}.")
    for giant in result.giants:
        say(f"Group {giant.group} holds {giant.rows:,} rows ({giant.rows / rows:.0%}): {giant.cause}.")
    if result.contained:
        say(
            f"Warning: {result.contained:,} evaluation rows lie 80% inside a train row, because too few "
            "other rows could take their place. `dokima audit` names them."
        )
    for fault in result.faults:
        say(f"Unfit to evaluate on: {fault}")
    if result.faults:
        say("Add more independent texts of each class, or change --ratios.")
