"""Options that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

from dokima.core.errors import DokimaError

TextColumn = Annotated[str | None, typer.Option(help="The column that holds the text.")]
LabelColumn = Annotated[str | None, typer.Option(help="The column that holds the label.")]
Labels = Annotated[
    list[str] | None, typer.Option(help="VALUE=attack or VALUE=benign; '*' is any other. Repeatable.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the whole result as JSON.")]
Html = Annotated[Path | None, typer.Option(help="Write the report, one self-contained page.")]
Mirror = Annotated[
    Path | None, typer.Option(help="A folder that supplies any download with the pinned hash.")
]
ModelName = Annotated[str, typer.Option(help="fast, encoder, a model's folder or a hub's OWNER/NAME.")]


def label_mapping(options: list[str] | None) -> dict[str, str]:
    """From `--label maybe=benign` to {"maybe": "benign"}."""
    for option in options or ():
        if "=" not in option:
            raise DokimaError(f"--label {option}: write it as VALUE=attack or VALUE=benign.")
    return dict(option.rsplit("=", 1) for option in options or ())
