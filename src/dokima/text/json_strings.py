"""Finding the strings in JSON where they stand. The JSON may be cut short, or lie within other text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# A string that never closes matches too. If it failed, each escaped mark in it would start a new search.
_PATTERN = r'"(?P<body>(?>(?:[^"\\{also_ends}]++|\\.?)*))(?:(?P<closing>")(?P<colon>\s*:)?)?'
_STRING = re.compile(_PATTERN.format(also_ends=""))
_STRING_IN_A_LINE = re.compile(_PATTERN.format(also_ends=r"\n"))
_OPENING_BRACKET = re.compile(r"(?P<in_code>[=(,]\s*+)?(?P<bracket>[\[{])")
_BETWEEN_STRINGS = re.compile(r"(?>(?:[\s\d\[\]{},:.eE+-]++|true|false|null)*)")
_INNER_ITEM = re.compile(r'(?:\[|",)(?>(?:\s|\\+n)*)\\+"')


class JsonString(NamedTuple):
    start: int
    end: int
    """The span is that of `body`, between the marks."""
    body: str
    """As written, with its escapes."""
    is_closed: bool
    is_key: bool


def _string(found: re.Match[str]) -> JsonString:
    return JsonString(*found.span("body"), found["body"], bool(found["closing"]), bool(found["colon"]))


def find_strings(text: str, *, within_lines: bool = False) -> Iterator[JsonString]:
    """With `within_lines`, a text that begins inside a string is misread only as far as its first line."""
    return map(_string, (_STRING_IN_A_LINE if within_lines else _STRING).finditer(text))


def string_starts(text: str) -> set[int]:
    """Where the strings of every list and object in a text begin. A literal in source code is left out."""
    starts: set[int] = set()
    at = 0
    while opening := _OPENING_BRACKET.search(text, at):
        strings, at = _strings_in_brackets(text, opening.start("bracket"))
        if opening["in_code"]:
            continue
        for string in strings:
            starts.add(string.start)
            if string.body.startswith(("[", "{")):  # JSON within a string
                starts.update(item.end() for item in _INNER_ITEM.finditer(text, string.start, string.end))
    return starts


def _strings_in_brackets(text: str, at: int) -> tuple[list[JsonString], int]:
    """From an opening bracket until it closes or the text is no longer JSON, and where that is."""
    strings, depth = [], 0
    while between := _BETWEEN_STRINGS.match(text, at):
        at = between.end()
        depth += sum(map(between[0].count, "[{")) - sum(map(between[0].count, "]}"))
        if depth <= 0 or not (found := _STRING.match(text, at)):
            break
        strings.append(_string(found))
        at = found.end()
    return strings, at
