"""`dokima export`."""

from pathlib import Path
from typing import Annotated

import typer

import dokima
from dokima.cli.terminal import say


def export(
    model: Annotated[str, typer.Argument(help="fast, encoder, a model's folder or a hub's OWNER/NAME.")],
    out: Annotated[Path, typer.Option(help="A new folder.")],
) -> None:
    """Write a model as standard ONNX, with its tokenizer and its card."""
    say(f"Wrote {dokima.export(model, out)}. Its README.md says how to run it, and which stages it holds.")
