"""The frozen translation cache: a folder of JSON Lines files, keyed on text, locale, model and prompt."""

import codecs
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ValidationError, model_validator

from dokima.core.errors import DokimaError
from dokima.core.files import PACKAGE_DATA, require_unfrozen
from dokima.core.hashing import digest
from dokima.core.locks import alone_in

_FILLED = "filled.jsonl"


class Key(NamedTuple):
    text_sha256: str
    locale: str
    model: str
    prompt_sha256: str


def key_of(text: str, locale: str, model: str, prompt: str) -> Key:
    return Key(digest(text), locale, model, digest(prompt)[:16])


class CacheEntry(BaseModel, frozen=True):
    """A translation, or the reason why there is none."""

    format: Literal[1] = 1
    text_sha256: str
    locale: str
    model: str
    prompt_sha256: str
    via: str
    translation: str | None = None
    rejected: str | None = None

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if bool(self.translation) == bool(self.rejected):
            raise ValueError("give either translation or rejected")
        return self

    @property
    def key(self) -> Key:
        return Key(self.text_sha256, self.locale, self.model, self.prompt_sha256)


def _is_torn(last_line: bytes) -> bool:
    """A kill or a full disk can leave the start of an entry at the end of a file."""
    try:
        json.loads(last_line)
    except (ValueError, RecursionError):
        return True
    return False


def _entries(path: Path) -> Iterator[CacheEntry]:
    lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).split(b"\n")
    if path.name == _FILLED and _is_torn(lines[-1]):
        lines.pop()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            yield CacheEntry.model_validate_json(line)
        except ValidationError as error:
            raise DokimaError(
                f"{path}, line {number}: not a cache entry of format 1 ({error.errors()[0]['msg']}).\n"
                "Correct the line, or remove it and run `dokima translate`."
            ) from None


def read_cache(folder: Path) -> dict[Key, CacheEntry]:
    """The first translation of a key stands for good; a rejection gives way to a later translation."""
    entries: dict[Key, CacheEntry] = {}
    for path in sorted(folder.glob("*.jsonl")):
        for entry in _entries(path):
            if entry.key not in entries or entries[entry.key].translation is None:
                entries[entry.key] = entry
    return entries


@contextmanager
def recording(folder: Path) -> Iterator[Callable[[CacheEntry], None]]:
    """A function that adds an entry for good. One run at a time has it, or two would pay for one text."""
    if folder.resolve().is_relative_to(PACKAGE_DATA.resolve()):
        raise DokimaError(
            "This cache ships with dokima, and is never written to.\n"
            "In a blueprint of your own, set translate.cache to a folder of your own."
        )
    require_unfrozen(folder / _FILLED)
    folder.mkdir(parents=True, exist_ok=True)
    with alone_in(folder, "Another `dokima translate` is filling"), (folder / _FILLED).open("a+b") as file:
        file.seek(0)
        if last_line := file.read().rpartition(b"\n")[2]:
            if _is_torn(last_line):
                file.truncate(file.tell() - len(last_line))
            else:
                file.write(b"\n")

        def record(entry: CacheEntry) -> None:
            file.write(entry.model_dump_json(exclude_none=True).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

        yield record
