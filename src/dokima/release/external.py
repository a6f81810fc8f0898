"""External sets outside a build: the starter's, which audits use by default, and a release's own."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from dokima.core.cache import install_key, kept
from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.core.rows import Row

if TYPE_CHECKING:
    from dokima.corpus.external import Outside
    from dokima.release.manifest import Manifest

_ROWS_FILE = "rows.json"


def starter_external(mirror: Path | None = None) -> list[Row]:
    """The screen half of the starter's external sets, downloaded and read on first use."""
    return kept("external", install_key(), lambda: _read_starter(mirror), _save_rows, _load_rows)


def _read_starter(mirror: Path | None) -> list[Row]:
    from dokima.core.recipe import load_recipe
    from dokima.corpus.external import read_outside
    from dokima.corpus.store import Store

    recipe = load_recipe("starter")
    return read_outside(recipe.blueprint.sources, Store(recipe, mirror), recipe.blueprint.labels).screen


def _save_rows(rows: list[Row], folder: Path) -> None:
    (folder / _ROWS_FILE).write_text(json.dumps([asdict(row) for row in rows]), encoding="ascii")


def _load_rows(folder: Path) -> list[Row]:
    records = json.loads((folder / _ROWS_FILE).read_bytes())
    return [Row(**record | {"spans": tuple(map(tuple, record["spans"])), "pieces": ()}) for record in records]


def reachable_external(mirror: Path | None) -> list[Row]:
    """Without a network the other checks still run, and the verdict is at best inconclusive."""
    try:
        return starter_external(mirror)
    except DokimaError as error:
        log.warning("The stop rule has no external text: %s", error)
        return []


def release_outside(manifest: "Manifest", mirror: str | Path | None = None) -> "Outside":
    """A release may come from anybody, so its external sets are found by their pins and never by a path."""
    from dokima.core.blueprint import Blueprint
    from dokima.core.recipe import Recipe
    from dokima.corpus.external import read_outside
    from dokima.corpus.store import Store
    from dokima.release.private_sets import with_private_sets

    manifest = with_private_sets(manifest)
    sources = tuple(source for source in manifest.outside if source.role == "external")
    pins = {source.place: manifest.outside_pins.get(source.place, {}) for source in sources}
    recipe = Recipe(
        Blueprint.model_construct(name=manifest.name, date=manifest.date, families={}, sources=sources),
        pins,
        Path(),
    )
    return read_outside(sources, Store(recipe, Path(mirror) if mirror else None), manifest.families)
