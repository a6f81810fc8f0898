"""Results that cost seconds and are the same in every run, kept in the cache folder between runs."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from dokima.core.files import PACKAGE_DATA, cache_folder, replacing
from dokima.core.hashing import digest

T = TypeVar("T")
_VERSIONS_KEPT = 4  # of each result, so that installs that share a cache do not undo each other's work


def kept(
    name: str, key: str, make: Callable[[], T], save: Callable[[T, Path], object], load: Callable[[Path], T]
) -> T:
    """What `make` gives. `key` must change whenever that would. `save` and `load` are given a folder.

    A result that is missing or damaged is made again, and a cache that cannot be written costs only time.
    """
    folder = cache_folder() / "derived" / name / digest(key)[:16]
    with suppress(OSError, ValueError, EOFError):
        return load(folder)
    result = make()
    with suppress(OSError):
        shutil.rmtree(folder, ignore_errors=True)
        with replacing(folder) as scratch:
            scratch.mkdir()
            save(result, scratch)
        newest_first = sorted(folder.parent.iterdir(), key=os.path.getmtime, reverse=True)
        for stale in newest_first[_VERSIONS_KEPT:]:
            shutil.rmtree(stale)
    return result


@cache
def install_key() -> str:
    """A key that changes with any file of the package: its code, blueprints and models."""
    stamps = []
    for folder, subfolders, names in os.walk(PACKAGE_DATA.parent):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        for name in sorted(names):
            status = Path(folder, name).stat()
            stamps.append((name, status.st_size, status.st_mtime_ns))
    return digest(*stamps)
