"""Options that every command that reads users' files has."""

from typing import Annotated

import typer

TextColumn = Annotated[str | None, typer.Option(help="The column that holds the text.")]
LabelColumn = Annotated[str | None, typer.Option(help="The column that holds the label.")]
Labels = Annotated[
    list[str] | None, typer.Option(help="VALUE=attack or VALUE=benign; '*' is any other. Repeatable.")
]
