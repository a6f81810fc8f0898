"""The frozen translation cache: a folder of JSON Lines files, keyed on text, locale, model and prompt."""

from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from dokima.core.chance import digest
from dokima.core.errors import DokimaError


class Key(NamedTuple):
    text_sha256: str
    locale: str
    model: str
    prompt_sha256: str


def key_of(text: str, locale: str, model: str, prompt: str) -> Key:
    return Key(digest(text), locale, model, digest(prompt)[:16])


class Entry(BaseModel, frozen=True):
    """A translation, or the reason why there is none."""

    format: Literal[1] = 1
    text_sha256: str
    locale: str
    model: str
    prompt_sha256: str
    via: str
    translation: str | None = None
    rejected: str | None = None

    @property
    def key(self) -> Key:
        return Key(self.text_sha256, self.locale, self.model, self.prompt_sha256)


def read_cache(folder: Path) -> dict[Key, Entry]:
    """The first translation of a key stands for good; a rejection gives way to a later translation."""
    entries: dict[Key, Entry] = {}
    for path in sorted(folder.glob("*.jsonl")):
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            if not line.strip():
                continue
            try:
                entry = Entry.model_validate_json(line)
            except ValidationError as error:
                raise DokimaError(
                    f"{path}, line {number}: not a cache entry of format 1 ({error.errors()[0]['msg']})."
                ) from None
            if entry.key not in entries or entries[entry.key].translation is None:
                entries[entry.key] = entry
    return entries
