"""`dokima translate`."""

from dataclasses import asdict
from typing import Annotated

import typer
from typer import Option

import dokima
from dokima.cli.options import AsJson, Mirror
from dokima.cli.terminal import say, say_json, warn


def translate(
    blueprint: Annotated[str, typer.Argument(help="A TOML file with a [translate] section.")],
    server: Annotated[
        str | None, Option(help="An OpenAI-compatible server's URL. Its key: DOKIMA_TRANSLATE_KEY.")
    ] = None,
    bedrock: Annotated[bool, Option("--bedrock", help="Use Amazon Bedrock's Converse API.")] = False,
    region: Annotated[str | None, Option(help="Bedrock's region. Default: your AWS settings.")] = None,
    input_price: Annotated[float | None, Option(help="The price of a million tokens sent.")] = None,
    output_price: Annotated[float | None, Option(help="The price of a million tokens received.")] = None,
    max_cost: Annotated[float | None, Option(help="The most that this run may spend.")] = None,
    concurrency: Annotated[int, Option(help="The most calls under way at once.")] = 4,
    reasoning_tokens: Annotated[int, Option(help="More room in each reply, for a model that thinks.")] = 0,
    retry_rejected: Annotated[bool, Option("--retry-rejected", help="Ask again for rejected texts.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the estimate, and send nothing.")] = False,
    mirror: Mirror = None,
    as_json: AsJson = False,
) -> None:
    """Fill a blueprint's translation cache. Run it again to resume."""
    result = dokima.translate(
        blueprint,
        server=server,
        bedrock=bedrock,
        region=region,
        input_price=input_price,
        output_price=output_price,
        max_cost=max_cost,
        concurrency=concurrency,
        reasoning_tokens=reasoning_tokens,
        retry_rejected=retry_rejected,
        dry_run=dry_run,
        mirror=mirror,
    )
    if as_json:
        say_json(asdict(result) | {"cache": str(result.cache)})
    else:
        say(str(result.estimate) if dry_run else f"Added {result.added:,}, and spent {result.spent:,.4f}.")
        rejected = sum(result.rejected.values())
        counts = f"{result.translated:,} translated, {rejected:,} rejected, {result.missing:,} missing"
        say(f"{result.cache}: {counts}.")
        if rejected:
            reasons = ", ".join(f"{reason} {count:,}" for reason, count in result.rejected.items())
            say(f"Rejected: {reasons}. A build leaves these out; --retry-rejected asks again.")
        if "cut off" in result.rejected:
            say("A model that thinks before it answers needs --reasoning-tokens.")
    if result.stopped:
        warn(f"error: {result.stopped}\nAll replies so far are kept. Run the command again to resume.")
        raise typer.Exit(2)
