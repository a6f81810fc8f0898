"""Sources' files, from the disk, the cache, a mirror or the network, and always as pinned."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path
from typing import IO

from dokima.core.errors import DokimaError
from dokima.core.files import cache_folder, file_sha256, replacing
from dokima.core.limits import MAX_UNPACKED_BYTES
from dokima.core.progress import track
from dokima.core.recipe import Pins, Recipe
from dokima.core.sources import Source
from dokima.corpus.download import download, remote_names
from dokima.corpus.github import get_together
from dokima.tables.folders import is_hidden, walk

_LEGAL_FILE = re.compile(r"[^/]+\.dist-info/(?:licenses/.*[^/]|(?:LICEN[CS]E|COPYING|NOTICE)[^/]*)", re.I)
_LEGAL_FILE_BYTES = 2**20


def _owners_folder(folder: Path) -> Path:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:  # it was there already
        folder.chmod(0o700)
    return folder


@contextmanager
def owner_only(path: Path) -> Iterator[Path]:
    """Like `replacing`, for a file that may be private: only its owner can read it, or its folder."""
    _owners_folder(path.parent)
    with replacing(path) as scratch:
        yield scratch
        scratch.chmod(0o600)


def _copy(stream: IO[bytes], target: Path) -> None:
    with target.open("wb") as file:
        shutil.copyfileobj(stream, file)


def _matching(source: Source, names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    found: set[str] = set()
    offered = list(names)
    for pattern in patterns:
        matches = [name for name in offered if name == pattern or fnmatchcase(name, pattern)]
        if not matches:
            raise DokimaError(
                f"Source {source.name}: no file matches {pattern!r}. "
                "Mend `files`; for a repository, then run `dokima lock`."
            )
        found.update(matches)
    return sorted(found)


class Store:
    def __init__(self, recipe: Recipe, mirror: Path | None = None) -> None:
        if mirror and not mirror.is_dir():
            raise DokimaError(f"--mirror {mirror}: no such folder.")
        self._recipe, self._mirror = recipe, mirror
        self._cache = cache_folder() / "files"
        self._asked_together: set[str] = set()

    def files(self, source: Source, patterns: Sequence[str]) -> Iterator[tuple[str, Path]]:
        """Each matching file's name in its place, and a path that holds until the next is asked for."""
        pins = self.pins(source)
        if source.wheel:
            yield from self._members(source, self._obtain(source, *next(iter(pins.items()))), patterns)
            return
        local = self._local(source)
        if source.github and source.github not in self._asked_together:
            self._asked_together.add(source.github)
            self._obtain_together(source.github, pins)
        for name in _matching(source, pins, patterns):
            yield name, local.get(name) or self._obtain(source, name, pins[name])

    def pins(self, source: Source) -> dict[str, str]:
        if local := self._local(source):
            pins = {name: file_sha256(local[name]) for name in _matching(source, local, source.patterns)}
            if source.sha256 and set(pins.values()) != {source.sha256.lower()}:
                raise DokimaError(f"Source {source.name}: {source.path} does not have the pinned sha256.")
            return pins
        if source.sha256 and not source.path:
            return {remote_names(source)[0]: source.sha256.lower()}
        if source.place not in self._recipe.pins:
            raise DokimaError(f"Source {source.name} is not pinned. Run: dokima lock {self._recipe.path}")
        return dict(self._recipe.pins[source.place])

    def keep(self, source: Source) -> None:
        """Copy a local source into the cache, where training finds it by its hash."""
        if source.path:
            for _, path in self.files(source, source.patterns):
                self._admit(partial(shutil.copyfile, path))

    def legal_files(self, source: Source) -> dict[str, str]:
        """The licences and notices that a wheel carries, by name."""
        if not source.wheel:
            return {}
        with zipfile.ZipFile(self._obtain(source, *next(iter(self.pins(source).items())))) as archive:
            return {
                member.filename: archive.read(member).decode("utf-8", "replace")
                for member in archive.infolist()
                if _LEGAL_FILE.fullmatch(member.filename) and member.file_size <= _LEGAL_FILE_BYTES
            }

    def lock(self) -> Pins:
        """Pins for every remote file. Those already pinned stay as they are."""
        locked: dict[str, dict[str, str]] = {}
        for source in self._recipe.blueprint.sources:
            if source.path or source.sha256:
                continue
            known = self._recipe.pins.get(source.place, {})
            names = remote_names(source)
            if source.github or source.huggingface:
                names = _matching(source, names, source.patterns)
            pins = locked.setdefault(source.place, {})
            for name in names:
                pin = pins.get(name) or known.get(name)
                pins[name] = pin or self._admit(partial(download, source, name, None))
        return locked

    def _admit(self, write: Callable[[Path], object], pin: str | None = None) -> str:
        """Cache what `write` writes under its hash, unless that is not the pin. Return the hash."""
        with tempfile.TemporaryDirectory(dir=_owners_folder(self._cache)) as folder:
            write(scratch := Path(folder, "file"))
            sha256 = file_sha256(scratch)
            if pin in (None, sha256):
                scratch.chmod(0o600)
                scratch.replace(self._cache / sha256)
        return sha256

    def _local(self, source: Source) -> dict[str, Path]:
        # A release pins its local sets and stores no path to them.
        if not source.path or source.place in self._recipe.pins:
            return {}
        root = self._recipe.local(source.path)
        if root.is_file():
            return {root.name: root}
        paths = walk(root, set()) if root.is_dir() else ()
        found = {p.relative_to(root).as_posix(): p for p in paths if p.is_file() and not is_hidden(p)}
        # What an earlier build wrote here is no source.
        built = tuple(
            name.removesuffix("evidence/quotas.json")
            for name in found
            if name.endswith("/evidence/quotas.json")
        )
        visible = {
            name: path
            for name, path in found.items()
            if ".withheld/" not in name and not name.startswith(built)
        }
        if not visible:
            raise DokimaError(f"Source {source.name}: there is no file at {root}.")
        return visible

    @cached_property
    def _mirrored(self) -> dict[str, Path]:
        paths = [path for path in self._mirror.rglob("*") if path.is_file()] if self._mirror else []
        return {file_sha256(path): path for path in track(paths, "Hashing the mirror")}

    def _obtain_together(self, place: str, pins: dict[str, str]) -> None:
        """An archive may lack or alter a file, as .gitattributes tells it to. Such a file comes singly."""

        def keep(name: str, file: IO[bytes]) -> None:
            self._admit(partial(_copy, file), pins[name])

        uncached = [name for name, sha256 in pins.items() if not (self._cache / sha256).exists()]
        get_together(place, [name for name in uncached if pins[name] not in self._mirrored], keep)

    def _obtain(self, source: Source, name: str, sha256: str) -> Path:
        if not (len(sha256) == 64 and sha256.isalnum()):
            raise DokimaError(f"Source {source.name}: the pin of {name} is not a SHA-256.")
        path = self._cache / sha256
        if path.exists() and file_sha256(path) == sha256:
            return path
        write: Callable[[Path], object]
        if sha256 in self._mirrored:
            write = partial(shutil.copyfile, self._mirrored[sha256])
        elif source.path:
            raise DokimaError(f"Source {source.name}: pass --mirror with a folder that holds {name}.")
        else:
            write = partial(download, source, name, sha256)
        if (got := self._admit(write, sha256)) != sha256:
            raise DokimaError(
                f"Source {source.name}: {name} has SHA-256 {got}, but the pin is {sha256}.\n"
                "The file has changed or the pin is wrong. Nothing was cached."
            )
        return path

    def _members(self, source: Source, wheel: Path, patterns: Sequence[str]) -> Iterator[tuple[str, Path]]:
        try:
            with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
                names = _matching(source, (n for n in archive.namelist() if not n.endswith("/")), patterns)
                if sum(archive.getinfo(name).file_size for name in names) > MAX_UNPACKED_BYTES:
                    raise DokimaError(f"Source {source.name}: its files unpack past the limit of 1 GiB.")
                path = Path(folder, "member")
                for name in names:
                    with archive.open(name) as member:
                        _copy(member, path)
                    yield name, path
        except zipfile.BadZipFile as error:
            raise DokimaError(f"Source {source.name}: {source.wheel} is not a wheel ({error}).") from None
