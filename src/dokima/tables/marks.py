"""Fields that say on what terms a text may be published, and fields that only look as if they did."""

import re
from functools import lru_cache
from typing import Literal

from dokima.tables.names import SPELLINGS, keyword, name_key, role_of, truth_of, words_of

MarkKind = Literal["private", "license", "forbids", "permits", "shows", "level", "terms"]
"""The first two are obeyed. The others cannot be read with certainty."""

_MARKS = SPELLINGS["marks"]
_LOOKALIKES: tuple[MarkKind, ...] = ("forbids", "permits", "shows", "level", "terms")
_PATTERNS = {kind: re.compile(rf"\b(?:{'|'.join(_MARKS[kind])})\b") for kind in (*_LOOKALIKES, "closed")}
_LONGEST_NAME = 120  # a form's question may head a column; a longer key is a text


@lru_cache(4096)
def mark_kind(name: str) -> MarkKind | None:
    if name_key(name).lstrip("_") in _MARKS["private"]:
        return "private"
    if role_of(name.lstrip("_")) == "license":
        return "license"
    words = " ".join(words_of(name)) if len(name) <= _LONGEST_NAME else ""
    return next((kind for kind in _LOOKALIKES if _PATTERNS[kind].search(words)), None)


def is_metadata(name: str) -> bool:
    """A mark in an object of this name is about the record that has the object."""
    return name_key(name).lstrip("_") in _MARKS["holders"]


def is_blank(value: object) -> bool:
    return value is None or value != value or value in ([], {}) or not str(value).strip()


def is_on(value: object) -> bool:
    """Whatever does not plainly say no says yes."""
    return not (is_blank(value) or truth_of(value) is False or keyword(value) in _MARKS["open"])


@lru_cache(1024)
def _sounds_closed(text: str) -> bool:
    phrases = re.split(r"[^\w -]| - ", text)
    return any(_PATTERNS["closed"].search(" ".join(words_of(phrase))) for phrase in phrases)


def may_restrict(kind: MarkKind, value: object) -> bool:
    """False where the value is harmless whatever the field means, as in `consent: true`."""
    if kind == "permits":  # here a blank is a box left unticked
        return not (truth_of(value) or (keyword(value) in _MARKS["open"] and keyword(value) != "none"))
    if kind == "shows":  # anything else, such as a date, is no refusal
        return truth_of(value) is False
    return _sounds_closed(str(value)[:1000]) if kind == "level" else is_on(value)
