"""`dokima evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import dokima
from dokima.cli.options import AsJson, Html, LabelColumn, Labels, Mirror, TextColumn, label_mapping
from dokima.cli.terminal import say, say_json

Each = list[str] | None
_SPEC = (
    "fast (the default), encoder, a model's folder, a Hugging Face OWNER/NAME, an http(s) URL, "
    "module:function, file.py:function, or a column of scores. Repeat it to compare."
)


def evaluate(
    files: Annotated[list[Path], typer.Argument(help="Labelled rows: files, a folder or a release.")],
    detector: Annotated[Each, typer.Option(metavar="SPEC", help=_SPEC)] = None,
    external: Annotated[
        list[Path] | None, typer.Option(help="Real text for the stop rule. Default: the starter's sets.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="A split's name, or all. Default: test, if any.")] = None,
    html: Html = None,
    as_json: AsJson = False,
    threshold: Annotated[
        Each, typer.Option(help="Block at this score. Default: its verdict, or 0.5.")
    ] = None,
    attack_class: Annotated[Each, typer.Option(help="The class that means attack; A,B for several.")] = None,
    text_field: Annotated[Each, typer.Option(help="The key that an endpoint reads the text from.")] = None,
    score_field: Annotated[Each, typer.Option(help="Where an endpoint's score is, in JMESPath.")] = None,
    key_env: Annotated[Each, typer.Option(help="The environment variable with an endpoint's key.")] = None,
    key_header: Annotated[Each, typer.Option(help="The key's header. Default: a bearer token.")] = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    label: Labels = None,
    mirror: Mirror = None,
) -> None:
    """Diagnose any detector on labelled rows, or compare several.

    Give --threshold and the five options after it once for all detectors, or once for each in their order.
    """
    from dokima.cli.figures import show_evaluation

    result = dokima.evaluate(
        files,
        detector or "fast",
        external=external or None,
        split=split,
        html=html,
        threshold=threshold,
        attack_class=attack_class,
        text_field=text_field,
        score_field=score_field,
        key_env=key_env,
        key_header=key_header,
        text_column=text_column,
        label_column=label_column,
        labels=label_mapping(label),
        mirror=mirror,
    )
    if as_json:
        say_json(result.to_json())
    else:
        show_evaluation(result)
        if html:
            say(f"Wrote {html}")
    raise typer.Exit(0 if result.verdict == "pass" else 1)
