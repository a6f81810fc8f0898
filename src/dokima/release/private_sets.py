"""Evaluation sets that are private. How they are read, and their files' hashes, stay in the cache."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from dokima.core.errors import DokimaError
from dokima.core.files import cache_folder
from dokima.core.hashing import digest
from dokima.core.sources import Source
from dokima.corpus.store import Store, owner_only
from dokima.release.manifest import Manifest, outside_pins, without_paths


class _Declared(BaseModel):
    sources: list[Source]
    pins: dict[str, dict[str, str]]


def _path(manifest: Manifest) -> Path:
    return (
        cache_folder()
        / "private-sets"
        / f"{digest(manifest.corpus_digest, sorted(manifest.files.items()))}.json"
    )


def keep_private_sets(manifest: Manifest, sources: Sequence[Source], store: Store) -> None:
    hidden = [source for source in sources if source.name in manifest.private_sets]
    if hidden:
        declared = _Declared(sources=list(map(without_paths, hidden)), pins=outside_pins(hidden, store))
        with owner_only(_path(manifest)) as scratch:
            scratch.write_text(declared.model_dump_json(), encoding="utf-8")


def with_private_sets(manifest: Manifest) -> Manifest:
    """The manifest as its maker knows it, for reading the sets. It is not to be written anywhere."""
    if "external" not in manifest.private_sets.values():
        return manifest
    if not (path := _path(manifest)).is_file():
        raise DokimaError(
            f"Release {manifest.name} is judged on private sets ({', '.join(manifest.private_sets)}), which "
            "only the cache of its maker describes.\n"
            "Run its build again here, or set DOKIMA_CACHE to that cache."
        )
    declared = _Declared.model_validate_json(path.read_bytes())
    pins = {place: dict(files) for place, files in manifest.outside_pins.items()}
    for place, files in declared.pins.items():
        pins.setdefault(place, {}).update(files)
    return manifest.model_copy(
        update={"outside": [*manifest.outside, *declared.sources], "outside_pins": pins}
    )
