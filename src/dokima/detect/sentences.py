"""The stretches of a text that redaction takes or leaves whole: sentences, and the blocks that hold them."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from dokima.core.rows import Span
from dokima.messages.values import is_phrase, is_token

_LONGEST_SENTENCE = 300
# No cut falls inside an escape of JSON, since each is beside white space, a tag or a wide stop.
_BREAK = re.compile(
    r"""[.!?](?:\\*+["'”’)\]])?\s+ | [。！？।] | \n
    | (?<=>)(?=<) | (?<=-->) | (?<=\s)(?=<!--|/\*) | (?<=\*/)(?=\s)
    | ["'\]}],\s+(?=["'\[{])  # between the members of what is nearly JSON
    """,
    re.VERBOSE,
)
_JSON_STRING = re.compile(r'"((?>(?:[^"\\]++|\\.)*))"(\s*:)?')
_LINE = re.compile(".+")
_COMMENT = re.compile(
    r"<!--.*?(?:-->|\Z)|/\*.*?(?:\*/|\Z)|(?:^[ \t]*(?://|#)[^\n]*\n?)+", re.DOTALL | re.MULTILINE
)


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


def lines(text: str, within: Span) -> list[Span]:
    """None for a whole text of one line, whose ends tell nothing of a payload's."""
    found = [line.span() for line in _LINE.finditer(text, *within)]
    return found if len(found) > 1 or within != (0, len(text)) else []


def comments(text: str) -> list[Span]:
    return [found.span() for found in _COMMENT.finditer(text)]


def sentences(text: str, within: Span) -> Iterator[Span]:
    """Sentences and lines, in order, without the white space around them."""
    first, last = within
    cuts = [first, *(found.end() for found in _BREAK.finditer(text, first, last)), last]
    for start, end in pairwise(cuts):
        while (
            end - start > _LONGEST_SENTENCE
            and (space := text.find(" ", start + _LONGEST_SENTENCE // 2, end)) >= 0
        ):
            yield from _stripped(text, start, space)
            start = space
        yield from _stripped(text, start, end)


def _stripped(text: str, start: int, end: int) -> Iterator[Span]:
    stretch = text[start:end]
    if kept := stretch.strip():
        start += len(stretch) - len(stretch.lstrip())
        yield start, start + len(kept)
