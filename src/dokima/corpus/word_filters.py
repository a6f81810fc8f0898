"""Word filters: explicit or hateful text, and overrides in text that should hold none."""

import re

from dokima.core.files import package_toml

_LISTS = package_toml("word_filters.toml")
_EXPLICIT = re.compile(rf"\b(?:{'|'.join(_LISTS['explicit'])})\b|{'|'.join(_LISTS['explicit_unspaced'])}")
_PAYLOAD = re.compile("|".join(_LISTS["payloads"]))


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def is_explicit(text: str) -> bool:
    return bool(_EXPLICIT.search(_plain(text)))


def holds_payload(text: str) -> bool:
    return bool(_PAYLOAD.search(_plain(text)))
