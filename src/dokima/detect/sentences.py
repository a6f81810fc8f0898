"""The stretches of a text that redaction takes or leaves whole."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from dokima.core.rows import Span
from dokima.messages.values import is_phrase, is_token

_LONGEST = 400
# Each ends after white space or at an ASCII bracket or a wide stop, so none falls inside an escape of JSON.
_BREAK = re.compile(r"""[.!?](?:\\*+["'”’)\]])?\s+|[。！？।]|\n|(?<=[^\s=-]>)(?=<)""")
_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"(\s*:)?')


def is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text.removeprefix("\ufeff"), parse_int=str), dict | list | str)
    except (ValueError, RecursionError):
        return False


def json_strings(text: str) -> list[Span]:
    """Between the quotes. Keys that are plain names are left out, since programs look for them."""
    return [
        found.span(1)
        for found in _JSON_STRING.finditer(text)
        if not found[2] or not is_token(found[1]) or is_phrase(found[1])
    ]


def sentences(text: str, within: Span) -> Iterator[Span]:
    """Sentences and lines, in order, without the white space around them."""
    first, last = within
    cuts = [first, *(found.end() for found in _BREAK.finditer(text, first, last)), last]
    for start, end in pairwise(cuts):
        while end - start > _LONGEST and (space := text.find(" ", start + _LONGEST // 2, end)) >= 0:
            yield from _stripped(text, start, space)
            start = space
        yield from _stripped(text, start, end)


def _stripped(text: str, start: int, end: int) -> Iterator[Span]:
    stretch = text[start:end]
    if kept := stretch.strip():
        start += len(stretch) - len(stretch.lstrip())
        yield start, start + len(kept)
