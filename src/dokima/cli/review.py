"""`dokima review` and `dokima relabel`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import dokima
from dokima.cli.options import AsJson, LabelColumn, Labels, TextColumn, label_mapping
from dokima.cli.terminal import say, say_json


def review(
    file: Annotated[Path, typer.Argument(help="Rows or chats, with labels, without, or with some.")],
    out: Annotated[Path, typer.Option(metavar="SHEET", help="Write the sheet here, as xlsx or CSV.")],
    top: Annotated[
        int | None, typer.Option(help="Rows on the sheet. Default: 200, or twice the likely wrong labels.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(help="The detector to improve; repeat for second opinions. Default: fast."),
    ] = None,
    as_json: AsJson = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    label: Labels = None,
) -> None:
    """Write a sheet of the rows worth a person's look: likely wrong labels, and doubtful traffic."""

    result = dokima.review(
        file,
        out,
        top=top,
        model=model or (),
        text_column=text_column,
        label_column=label_column,
        labels=label_mapping(label),
    )
    if as_json:
        say_json(result.to_json())
        return
    if labelled := result.rows - result.unlabelled:
        say(f"Labelled rows: {labelled:,}, of which about {result.likely_wrong:,} are likely wrong.")
    if result.unlabelled:
        say(f"Unlabelled rows: {result.unlabelled:,}.")
    say(f"Wrote {result.sheet.num_rows:,} rows to {out}, best first.")
    command = shlex.join(["dokima", "relabel", str(file), str(out), "--out", "FILE"])
    say(f'Put attack or benign in its "label" column, then run: {command}')


def relabel(
    file: Annotated[Path, typer.Argument(help="The rows that `dokima review` read.")],
    sheet: Annotated[Path, typer.Argument(help="Its sheet, filled in.")],
    out: Annotated[Path, typer.Option(help="Write every row here, with the new labels and the old.")],
    as_json: AsJson = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    label: Labels = None,
) -> None:
    """Apply a sheet's labels by id. No row is lost, and the old label is kept."""

    result = dokima.relabel(
        file,
        sheet,
        out,
        text_column=text_column,
        label_column=label_column,
        labels=label_mapping(label),
    )
    if as_json:
        say_json(result.to_json())
        return
    say(f"Labels changed: {result.changed:,}; confirmed: {result.confirmed:,}; new: {result.labelled:,}.")
    if result.copies:
        say(f"Exact copies of those rows that changed with them: {result.copies:,}.")
    if result.unlabelled:
        say(
            f"Rows still without a label: {result.unlabelled:,}. They are kept, and training leaves them out."
        )
    say(f"Wrote {result.table.num_rows:,} rows to {out}.")
