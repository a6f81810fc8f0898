"""The external text that audits and evaluations use unless they are given their own."""

from pathlib import Path

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.core.recipe import load_recipe
from dokima.core.rows import Row
from dokima.corpus.external import read_outside
from dokima.corpus.store import Store


def starter_external(mirror: Path | None = None) -> list[Row]:
    """The screen half of the starter's external sets, downloaded on first use."""
    recipe = load_recipe("starter")
    return read_outside(recipe.blueprint.sources, Store(recipe, mirror), recipe.blueprint.labels).screen


def reachable_external(mirror: Path | None) -> list[Row]:
    """Without a network the other checks still run, and the verdict is at best inconclusive."""
    try:
        return starter_external(mirror)
    except DokimaError as error:
        log.warning("The stop rule has no external text: %s", error)
        return []
