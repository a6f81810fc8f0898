"""`init` and `lock`: starting a blueprint, and pinning its files."""

import datetime
from pathlib import Path

from dokima.core.errors import DokimaError
from dokima.core.files import PACKAGE_DATA, write_json, write_text
from dokima.core.recipe import SHIPPED, load_recipe, lock_path
from dokima.corpus.store import Store


def init(folder: str | Path = ".") -> Path:
    """Write a commented blueprint that builds as it stands."""
    path = Path(folder, "blueprint.toml")
    if path.exists():
        raise DokimaError(f"{path} exists, and is left alone. Name another folder.")
    template = (PACKAGE_DATA / "blueprints" / "new.toml").read_text(encoding="utf-8")
    write_text(path, template.replace("TODAY", datetime.date.today().isoformat()))
    return path


def lock(blueprint: str | Path) -> Path:
    """Download the blueprint's unpinned files, and write their hashes beside it."""
    if blueprint in SHIPPED:
        raise DokimaError(f"{blueprint} comes pinned. Name a blueprint of your own.")
    recipe = load_recipe(blueprint)
    write_json(path := lock_path(recipe.path), Store(recipe).lock())
    return path
