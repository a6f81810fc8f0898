"""`dokima calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import dokima
from dokima.cli.options import AsJson, LabelColumn, Labels, ModelName, TextColumn, label_mapping
from dokima.cli.terminal import say, say_json

if TYPE_CHECKING:
    from dokima.train.recalibration import OperatingPoint


def calibrate(
    files: Annotated[list[Path], typer.Argument(help="Your benign traffic, with a column of text.")],
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    false_alarms: Annotated[float, typer.Option(help="The share of benign texts to block.")] = 0.01,
    model: ModelName = "fast",
    channel: Annotated[
        str | None, typer.Option(help="prompt, document or tool, for all rows. Default: their own.")
    ] = None,
    as_json: AsJson = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    label: Labels = None,
) -> None:
    """Set a model's thresholds for a chosen false-alarm rate on your own traffic."""
    from dokima.detect.detector import check_channel

    result = dokima.calibrate(
        files,
        out,
        false_alarms=false_alarms,
        model=model,
        channel=None if channel is None else check_channel(channel),
        text_column=text_column,
        label_column=label_column,
        labels=label_mapping(label),
    )
    if as_json:
        say_json(result.to_json())
    else:
        for name, found in result.channels.items():
            say(f"{name}: {found.benign_rows:,} benign rows, {found.rule_alarms:,} blocked by a rule")
            say(f"  before: {_describe(found.before)}")
            say(f"  after:  {_describe(found.after) if found.after else f'unchanged. {found.fault}'}")
        say(f"Wrote {result.folder}. Use it with --model." if result.folder else "No model was written.")
    raise typer.Exit(0 if result.complete else 1)


def _describe(setting: "OperatingPoint") -> str:
    shares = {"false alarms": setting.false_alarms, "recall": setting.recall}
    known = [f"{name} {share:.2%}" for name, share in shares.items() if share is not None]
    return ", ".join([f"threshold {setting.threshold:.4f}", *known])
