"""External sets outside a build: the starter's, which audits use by default, and a release's own."""

from pathlib import Path

from dokima.core.blueprint import Blueprint
from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.core.recipe import Recipe, load_recipe
from dokima.core.rows import Row
from dokima.corpus.external import Outside, read_outside
from dokima.corpus.store import Store
from dokima.release.manifest import Manifest
from dokima.release.private_sets import with_private_sets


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


def release_outside(manifest: Manifest, mirror: str | Path | None = None) -> Outside:
    """A release may come from anybody, so its external sets are found by their pins and never by a path."""
    manifest = with_private_sets(manifest)
    sources = tuple(source for source in manifest.outside if source.role == "external")
    pins = {source.place: manifest.outside_pins.get(source.place, {}) for source in sources}
    recipe = Recipe(
        Blueprint.model_construct(name=manifest.name, date=manifest.date, families={}, sources=sources),
        pins,
        Path(),
    )
    return read_outside(sources, Store(recipe, Path(mirror) if mirror else None), manifest.families)
