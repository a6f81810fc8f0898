"""The stretches of a text that redaction takes or leaves whole: sentences, and the blocks that hold them."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise

from dokima.core.rows import Span
from dokima.messages.values import is_phrase, is_token
from dokima.text.json_strings import JsonString, find_strings

_LONGEST_SENTENCE = 300
# No cut falls inside an escape of JSON, since each is beside white space, a tag or a wide stop.
_BREAK = re.compile(
    r"""[.!?](?:\\*+["'”’)\]])?\s+ | [。！？।] | \n
    | (?<=>)(?=<) | (?<=-->) | (?<=\s)(?=<!--|/\*) | (?<=\*/)(?=\s)
    | ["'\]}],\s+(?=["'\[{])  # between the members of what is nearly JSON
    """,
    re.VERBOSE,
)
_JSON_CHARACTER = re.compile(r"\\u.{4}|\\.|.", re.DOTALL)
_LINE = re.compile(".+")
_COMMENT = re.compile(
    r"<!--.*?(?:-->|\Z)|/\*.*?(?:\*/|\Z)|(?:^[ \t]*(?://|#)[^\n]*\n?)+", re.DOTALL | re.MULTILINE
)


def is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text.removeprefix("\ufeff"), parse_int=str), dict | list | str)
    except (ValueError, RecursionError):
        return False


def is_json_lines(text: str) -> bool:
    records = [line.strip() for line in text.split("\n") if line.strip()]
    return len(records) > 1 and all(line[0] in "{[" and is_json(line) for line in records)


def json_strings(text: str, is_payload: Callable[[str], bool]) -> Iterator[Span]:
    """Between the quotes. Programs look for keys that are plain names, so only a payload there counts."""
    for string in find_strings(text):
        body = string.body
        if string.is_key and is_token(body) and not (is_phrase(body) and is_payload(body)):
            continue
        if body.startswith(("{", "[")) and (inner := _inner_strings(string, is_payload)) is not None:
            yield from inner
        else:
            yield string.start, string.end


def _inner_strings(string: JsonString, is_payload: Callable[[str], bool]) -> list[Span] | None:
    """Those of the JSON that a string holds, so that it stays valid too. None if it holds none."""
    written = _JSON_CHARACTER.findall(string.body)
    inner = "".join(json.loads(f'"{each}"') if each[0] == "\\" else each for each in written)
    if not is_json(inner):
        return None
    offsets = list(accumulate(map(len, written), initial=string.start))
    return [(offsets[start], offsets[end]) for start, end in json_strings(inner, is_payload)]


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
