"""Which files a run reads, and what their paths say of their rows."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from dokima.core.errors import DokimaError
from dokima.core.files import is_release
from dokima.core.rows import SPLITS
from dokima.tables.compressed import CODECS, suffix_of
from dokima.tables.names import SPELLINGS, keyword, meanings, words_of
from dokima.tables.read import SUFFIXES

_FILES = SPELLINGS["files"]
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_SHARD = re.compile(r"-\d+-of-\d+.*")  # Hugging Face may put a hash after it
_MOST_NAMED = 10


class File(NamedTuple):
    path: Path
    split: str | None
    """The split that its name or its folder plainly gives."""
    partition: dict[str, str | None]
    """The columns that its folders give, as `label=1/` does."""


class Listing(NamedTuple):
    files: list[File]
    passed_over: list[Path]
    """Hidden files, and those known to hold no rows."""


def list_files(paths: Sequence[Path]) -> Listing:
    """A folder is refused if a file in it might hold rows and cannot be read."""
    found: dict[Path, Path] = {}
    inside: dict[Path, int] = {}
    passed_over: list[Path] = []
    for number, path in enumerate(paths):
        for file in _folder_files(path, passed_over) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
            inside.setdefault(file, number)
    named = list(found.values())
    # What lies above all the inputs, such as ~/dev or runs/seed=1, says nothing of their rows.
    whole = [Path(os.path.abspath(path)) for path in (*paths, *named)]  # noqa: PTH100  links keep their names
    shared = len(os.path.commonprefix([path.parts for path in whole]))  # noqa: RUF071  it is given parts
    folders = [path.parts[shared:-1] for path in whole[len(paths) :]]
    files = map(File, named, _splits(named, folders), map(partition_of, folders))
    order = {split: at for at, split in enumerate((*SPLITS, None))}
    return Listing(sorted(files, key=lambda file: (inside[file.path], order[file.split])), passed_over)


def partition_of(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder[1:])
    return {unquote(key): None if value == _NO_PARTITION else unquote(value) for key, value in pairs}


def listed(paths: Sequence[object]) -> str:
    more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(map(str, paths[:_MOST_NAMED])) + more


def _folder_files(folder: Path, passed_over: list[Path]) -> list[Path]:
    files, unread = [], []
    for path in walk(folder / "data" if is_release(folder) else folder, set()):
        name, is_table = path.name.lower(), suffix_of(path) in SUFFIXES
        patterns = _FILES["metadata"] if is_table else _FILES["companions"]
        if is_hidden(path) or any(fnmatchcase(name, pattern) for pattern in patterns):
            passed_over.append(path)
        elif is_table and path.is_file():
            files.append(path)
        else:
            unread.append(path)
    kinds = f"{', '.join(SUFFIXES)}, also as .gz or .zst"
    if unread:
        raise DokimaError(
            f"{folder}: these may hold rows, and cannot be read: {listed(unread)}.\n"
            f"Convert them (to {kinds}), move them away, or name the files to read one by one."
        )
    if not files:
        raise DokimaError(f"{folder}: there is no file of rows in this folder ({kinds}).")
    return files


def is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.name in _FILES["tool_folders"]


def walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Unlike `rglob`, it follows links, and fails on a folder that it may not read."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if is_hidden(path) or not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from walk(path, seen)


def _splits(files: Sequence[Path], folders: Sequence[Sequence[str]]) -> list[str | None]:
    """Plain are `test.csv`, `test-00000-of-00002.parquet`, `test/a.csv`, and `x_test.csv` beside
    `x_train.csv`. `pen_test.csv` on its own is not."""
    guesses = list(map(_guess, files))
    siblings = defaultdict(set)
    for split, rest in guesses:
        if split:
            siblings[rest].add(split)
    splits = []
    for (split, rest), above in zip(guesses, folders, strict=True):
        by_folder = (meanings("splits").get(keyword(folder)) for folder in reversed(above))
        plain = split and (not rest or len(siblings[rest]) > 1)
        splits.append(split if plain else next(filter(None, by_folder), None))
    return splits


def _guess(file: Path) -> tuple[str | None, tuple[str, ...]]:
    """The one split that the name mentions, and the words that say anything else."""
    stem = PurePath(file.stem).stem if file.suffix.lower() in CODECS else file.stem
    words = words_of(re.sub(r"\d+", " ", _SHARD.sub("", stem)))
    splits = meanings("splits")
    named = {splits[word] for word in words if word in splits}
    rest = tuple(word for word in words if word not in splits and word not in _FILES["fillers"])
    return named.pop() if len(named) == 1 else None, rest
