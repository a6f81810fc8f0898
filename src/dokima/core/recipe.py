"""Loading a blueprint from TOML, with the pins of its lock file."""

import json
import tomllib
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from dokima.core.blueprint import Blueprint
from dokima.core.errors import DokimaError, did_you_mean
from dokima.core.files import PACKAGE_DATA

Pins = Mapping[str, Mapping[str, str]]
"""SHA-256 by place and file name."""

Settings = TypeVar("Settings", bound=BaseModel)
SHIPPED = ("starter", "full")


@dataclass(frozen=True)
class Recipe:
    blueprint: Blueprint
    pins: Pins
    path: Path

    def local(self, path: str) -> Path:
        """A path as the blueprint writes it: beside the blueprint, or `dokima:NAME` for package data."""
        if path.startswith("dokima:"):
            return PACKAGE_DATA / path.removeprefix("dokima:")
        return self.path.parent / Path(path).expanduser()


def lock_path(blueprint_path: Path) -> Path:
    return blueprint_path.with_suffix(".lock")


def load_recipe(name: str | Path) -> Recipe:
    path = PACKAGE_DATA / "blueprints" / f"{name}.toml" if name in SHIPPED else Path(name)
    if path.is_dir():
        path /= "blueprint.toml"
    if not path.is_file():
        raise DokimaError(f"{path}: no such blueprint. Name a TOML file, or one of: {', '.join(SHIPPED)}.")
    blueprint = read_settings(path, Blueprint)
    pins = _read_pins(lock_path(path))
    if blueprint.starter_external:
        starter = load_recipe("starter")
        borrowed = [source for source in starter.blueprint.sources if source.role == "external"]
        blueprint = blueprint.model_copy(update={"sources": (*blueprint.sources, *borrowed)})
    return Recipe(blueprint, pins, path)


def read_settings(path: Path, model: type[Settings]) -> Settings:
    """A user's TOML file. Each fault is named with its place."""
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise DokimaError(f"{path} is not TOML in UTF-8: {error}") from None
    except RecursionError:
        raise DokimaError(f"{path}: its arrays or tables are nested too deeply. Flatten them.") from None
    try:
        return model.model_validate(written)
    except RecursionError:
        raise DokimaError(f"{path}: a query or a pattern in it is nested too deeply. Simplify it.") from None
    except ValidationError as error:
        raise DokimaError("\n".join(f"{path}: {fault}" for fault in _faults(error, written, model))) from None


def _read_pins(path: Path) -> Pins:
    if not path.exists():
        return {}
    try:
        return TypeAdapter(dict[str, dict[str, str]]).validate_python(json.loads(path.read_bytes()))
    except (ValueError, RecursionError):
        raise DokimaError(f"{path} is not a lock file. Delete it and run `dokima lock`.") from None


def _faults(error: ValidationError, written: dict[str, Any], model: type[BaseModel]) -> Iterator[str]:
    problems = error.errors()
    for problem in problems:
        location = list(problem["loc"])
        # A list whose only item is at fault is also reported as empty.
        if problem["type"] == "too_short" and len(problems) > 1:
            continue
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = f"unknown key.{did_you_mean(str(location[-1]), _keys_at(model, location[:-1]))}"
        if location[:1] == ["sources"] and len(location) > 1:
            source = written["sources"][location[1]]
            location[1] = source.get("name", location[1]) if isinstance(source, dict) else location[1]
        yield f"{'.'.join(map(str, location))}: {message}" if location else message


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, typing.get_args(annotation))), None)


def _keys_at(section: type[BaseModel], location: list[int | str]) -> list[str]:
    for step in location:
        if step in section.model_fields:
            section = _section_in(section.model_fields[str(step)].annotation) or section
    return list(section.model_fields)
