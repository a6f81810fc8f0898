"""SDKs' objects as plain values, and plain values as the text that a model is shown."""

import dataclasses
import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from typing import Any

from dokima.core.errors import DokimaError
from dokima.messages.attachments import text_of_bytes
from dokima.text.json_strings import find_strings

_JSON_START = re.compile(r'[\s\ufeff]*[\[{"]')
# Any number of backslashes, since JSON is often held in a string of other JSON.
_ESCAPED_SPACE = re.compile(r"(?<!\\)\\++(?:[nt]|r(?=\\))")
_WORD = re.compile("[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_PHRASE_WORDS, _PHRASE_SHARE = 3, 0.6


def plain(value: object) -> Any:
    """A dictionary, a list, a string, bytes, a number or None. What it holds is left as it is."""
    if isinstance(value, Enum):
        return plain(value.value)
    if value is None or isinstance(value, str | dict | list | bytes | int | float):
        return value
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Collection) and getattr(value, "ndim", 1) == 1:
        return list(value)
    if isinstance(value, Iterator):
        raise DokimaError("A generator or an open file would be used up by a scan. Give a list or bytes.")
    return _plain_object(value)


def _plain_object(value: Any) -> Any:
    if hasattr(type(value), "model_fields"):  # pydantic's: iterating gives the extra fields too
        return {key: each for key, each in value if each is not None}
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # SDKs that take a function for a tool show the model its docstring.
    return value.__doc__ if callable(value) else str(value)


def _for_json(value: object) -> Any:
    found = plain(value)
    return text_of_bytes(found, "") if isinstance(found, bytes) else found


def as_json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=_for_json)
    except (TypeError, ValueError) as error:
        raise DokimaError(f"A value cannot be read as JSON: {error}.") from None


def as_text(value: object) -> str:
    """A value and its JSON give the same text, so it does not matter which of them a vendor takes."""
    return opened_json(value if isinstance(value, str) else as_json(value))


def opened_json(text: str) -> str:
    """JSON with its prose laid open. Every character keeps its place, so spans hold for the text as given.

    Escaped line breaks and tabs become real. Prose in a list loses its opening mark, after which the rules
    of a format 1 model would take it for a quotation in a sentence.
    """
    if not _JSON_START.match(text):
        return text
    return _ESCAPED_SPACE.sub(_real_space, _unquoted(text))


def _real_space(escape: re.Match[str]) -> str:
    return ("\n" if escape[0].endswith("n") else "").rjust(len(escape[0]))


def _unquoted(text: str) -> str:
    """With a line break for the opening mark of each string of prose that follows a comma."""
    pieces, copied, previous_end = [], 0, 0
    for string in find_strings(text):
        mark = string.start - 1
        follows_comma = text[previous_end:mark].rstrip().endswith(",")
        if follows_comma and not is_token(text[string.start : string.end + 1]):
            pieces.append(text[copied:mark])
            copied = string.start
        previous_end = string.end
    return "\n".join([*pieces, text[copied:]])


def strings_in(value: object) -> Iterator[str]:
    """Keys and values, in order."""
    found = _for_json(value)
    if isinstance(found, str):
        yield found
    elif isinstance(found, list):
        for each in found:
            yield from strings_in(each)
    elif isinstance(found, dict):
        for key, each in found.items():
            yield str(key)
            yield from strings_in(each)


def is_token(text: str) -> bool:
    """An identifier, an address or encoded bytes, and so not prose."""
    return text.isascii() and len(text.split(maxsplit=1)) < 2


def is_phrase(token: str) -> bool:
    """Words_joined_like_these, or likeThese. In a random identifier, such runs cover about a third."""
    words = _WORD.findall(token)
    return len(words) >= _PHRASE_WORDS and sum(map(len, words)) >= _PHRASE_SHARE * len(token)


@contextmanager
def within_depth(path: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise DokimaError(f"{path} is nested too deeply, or holds itself.") from None
