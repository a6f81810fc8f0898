"""Real rows for the benchmarks: from a release, or from a blueprint's sources."""

from collections.abc import Iterator
from pathlib import Path

from dokima.core.recipe import load_recipe
from dokima.core.rows import Row
from dokima.corpus.reading import read_source
from dokima.corpus.store import Store
from dokima.corpus.tally import Tally
from dokima.release.folder import read_data
from dokima.release.manifest import read_manifest
from dokima.train.examples import Parts, divide


def parts_of(release: Path) -> Parts:
    """The rows as training divides them."""
    return divide(read_data(release), read_manifest(release).sweep.hold_out)


def pool_rows(blueprint: str, mirror: Path | None) -> Iterator[Row]:
    """Every row of the blueprint's pool as it is read, before any cleaning."""
    recipe = load_recipe(blueprint)
    store = Store(recipe, mirror)
    for source in recipe.blueprint.sources:
        if source.role == "pool":
            yield from read_source(source, store, recipe.blueprint.labels, Tally())
