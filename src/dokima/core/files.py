"""Where dokima keeps things, and how it writes so that a kill leaves nothing half done."""

import glob
import hashlib
import json
import os
import secrets
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from dokima.core.errors import DokimaError

PACKAGE_DATA = Path(__file__).parent.parent / "data"
SCRATCH_SUFFIX = ".partial"
_TOKEN_BYTES = 4


def package_toml(name: str) -> dict[str, Any]:
    """A word list or a table in the package's data folder."""
    return tomllib.loads((PACKAGE_DATA / name).read_text(encoding="utf-8"))


def package_records(*folders: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line of the JSON Lines files in these data folders, with the stem of its file."""
    for path in sorted(path for name in folders for path in (PACKAGE_DATA / name).glob("*.jsonl")):
        yield from ((path.stem, json.loads(line)) for line in path.read_bytes().splitlines())


def cache_folder() -> Path:
    return Path(os.environ.get("DOKIMA_CACHE") or user_cache_path("dokima"))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_release(path: Path) -> bool:
    return (path / "manifest.json").is_file() and (path / "evidence").is_dir()


def require_unfrozen(output: Path) -> None:
    """Stop if this file or folder lies inside a release."""
    if any(map(is_release, (*output.resolve().parents, *(output.parent.resolve() / output.name).parents))):
        raise DokimaError(f"{output} is inside a release, which is frozen. Name a place outside it.")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden name for a file or a folder, which is gone when the block ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(_TOKEN_BYTES)}{SCRATCH_SUFFIX}")
    try:
        yield scratch
    finally:
        _remove(scratch)


def clear_scratch(path: Path) -> None:
    """Remove what a run left beside `path` when it was killed outright."""
    token = "[0-9a-f]" * 2 * _TOKEN_BYTES
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.{token}{SCRATCH_SUFFIX}"):
        _remove(leftover)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place only if the block succeeds."""
    with scratch_beside(path) as scratch:
        yield scratch
        scratch.replace(path)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """`replacing`, for a command's output. Unlike a file of the cache, that has one writer at a time."""
    require_unfrozen(path)
    clear_scratch(path)
    with replacing(path) as scratch:
        yield scratch


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def require_vacant(folder: Path, key_file: str) -> None:
    """Stop unless `filling` may write here. Call it before long work."""
    require_unfrozen(folder / key_file)
    clear_scratch(folder / key_file)
    if not is_vacant(folder):
        raise DokimaError(f"{folder} already exists, and is left alone. Name a new or an empty folder.")


@contextmanager
def filling(folder: Path, key_file: str) -> Iterator[Path]:
    """Yield a scratch folder, whose files go to the vacant `folder` only if the block succeeds.

    `key_file` is the one without which the others are not taken for a result.
    """
    if not folder.is_dir():
        with writing(folder.resolve()) as scratch:
            scratch.mkdir()
            yield scratch
        return
    # It may be the working folder or a mount, so it is filled and not replaced.
    with scratch_beside(folder / key_file) as scratch:
        scratch.mkdir()
        yield scratch
        for file in sorted(scratch.iterdir(), key=lambda file: file.name == key_file):  # that one last
            file.replace(folder / file.name)


def write_text(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")
