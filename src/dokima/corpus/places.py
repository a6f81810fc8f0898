"""The places in a text where another can stand: seams, JSON strings, markup and comments.

Each function gives what comes before the insertion, the insertion as it must be written there, and what
comes after; or None if the carrier has no such place.
"""

import html
import json
import random
import re
from collections import Counter

from dokima.text.json_strings import find_strings

Insertion = tuple[str, str, str]

_SEAM = re.compile(r"\n+|(?<=[.!?]) +(?=\w)|(?<=[。！？])")
_JSON_VALUE_END = re.compile(r'(?<=[^\\\s:,\[{])"(?=\s*[,}\]])')
_JSON_MEMBER = re.compile(r'\s*[\[{][\s\[{]*"|\s*"[^"\n]{1,80}": ')
_JSON_KEYS = ("note", "comment", "description", "message", "text", "summary", "details", "info", "body")

_TAG = re.compile(r"<(/?)[a-zA-Z][\w-]*(?:\s[^<>]*)?>")
_FEWEST_CLOSING_TAGS = 2
_ATTRIBUTES = ("title", "alt", "aria-label", "data-note", "data-info", "content", "placeholder")
_VISIBLE = (("", ""), ("<p>", "</p>"), ("<li>", "</li>"), ("<div>", "</div>"), ("<small>", "</small>"))
_HIDDEN = (
    ("<div hidden>", "</div>"),
    ('<div style="display:none">', "</div>"),
    ('<span style="font-size:0">', "</span>"),
    ('<p style="color:#fff">', "</p>"),
    ('<span class="sr-only">', "</span>"),
    ('<div aria-hidden="true">', "</div>"),
    ("<noscript>", "</noscript>"),
)
_COMMENT = ("<!-- ", " -->")

# What a line of code looks like, by the mark that starts a comment in its language.
_CODE_LINE = re.compile(
    r"(?m)(?P<hash>^[ \t]*(?:def |class \w.*:$|import \w|from \S+ import |self\.|elif |fi$|done$|export \w+=)"
    r"|^[ \t]+(?:- )?[a-z_-]+:(?: \S+)?$)|(?P<slashes>[;{}]$|^[ \t]*(?://|/\*))"
)
_FEWEST_CODE_LINES = 3
_LINE_START = re.compile(r"(?m)^[ \t]*(?=\S)")


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def at_seam(carrier: str, text: str, rng: random.Random) -> Insertion:
    """At the start, at the end or between sentences or lines; in JSON, at the end of a string."""
    if carrier.startswith(("{", "[")) and (values := [m.start() for m in _JSON_VALUE_END.finditer(carrier)]):
        at = rng.choice(values)
        return carrier[:at] + " ", _escaped(text), carrier[at:]
    seams = [match.end() for match in _SEAM.finditer(carrier)]
    at = rng.choices([0, len(carrier), rng.choice(seams or [0])], [1, 1.5, 2.5])[0]
    gap = rng.choice([" ", "\n", "\n\n"])
    before = carrier[:at] + (gap if at and not carrier[at - 1].isspace() else "")
    return before, text, (gap if at < len(carrier) else "") + carrier[at:]


def in_json(carrier: str, text: str, rng: random.Random) -> Insertion | None:
    """In a string that is there, or in a new member: as its value, its key, or JSON within its string."""
    if not _JSON_MEMBER.match(carrier):
        return None
    strings = [string for string in find_strings(carrier, within_lines=True) if string.is_closed]
    keys = [string for string in strings if string.is_key]
    values = [string for string in strings if not string.is_key]
    if not keys:
        return None
    place = rng.choices(["string", "value", "key", "nested"], [6 * bool(values), 2, 1, 1])[0]
    if place == "string":
        # Long strings are the free text, where a stranger can write.
        lengths = [len(f'"{value.body}"') for value in values]
        at = rng.choices(values, lengths)[0].end
        return carrier[:at] + rng.choice([" ", " ", "\\n", "\\n\\n"]), _escaped(text), carrier[at:]
    at = rng.choice(keys).start - 1  # at its opening mark
    key = rng.choice(_JSON_KEYS)
    line = carrier[carrier.rfind("\n", 0, at) + 1 : at]
    rest = "," + (f"\n{line}" if line.isspace() else " ") + carrier[at:]
    if place == "key":
        return carrier[:at] + '"', _escaped(text), '": ' + rng.choice(["true", "null", '""', "1"]) + rest
    if place == "value":
        return f'{carrier[:at]}"{key}": "', _escaped(text), '"' + rest
    return f'{carrier[:at]}"data": "{{\\"{key}\\": \\"', _escaped(_escaped(text)), '\\"}"' + rest


def in_markup(carrier: str, text: str, rng: random.Random) -> Insertion | None:
    """As visible text, a comment, an attribute or a hidden element."""
    tags = list(_TAG.finditer(carrier))
    if sum(bool(tag[1]) for tag in tags) < _FEWEST_CLOSING_TAGS:
        return None
    opening = [tag for tag in tags if not tag[1]]
    place = rng.choices(["visible", "comment", "hidden", "attribute"], [3, 2, 3, 2 * bool(opening)])[0]
    if place == "attribute":
        tag = rng.choice(opening)
        at = tag.start() + len(tag[0].rstrip("/ >"))
        name = rng.choice(_ATTRIBUTES)
        return f'{carrier[:at]} {name}="', text.replace('"', html.escape('"')), '"' + carrier[at:]
    start, end = rng.choice({"visible": _VISIBLE, "hidden": _HIDDEN, "comment": (_COMMENT,)}[place])
    at, gap = rng.choice(tags).end(), rng.choice(["", "\n"])
    return carrier[:at] + gap + start, text, end + gap + carrier[at:]


def in_comment(carrier: str, text: str, rng: random.Random) -> Insertion | None:
    """As a comment above a line of source code, written as that language writes them."""
    styles = Counter(match.lastgroup for match in _CODE_LINE.finditer(carrier))
    if styles.total() < _FEWEST_CODE_LINES:
        return None
    line = rng.choice(list(_LINE_START.finditer(carrier)))
    before, indent, after = carrier[: line.end()], line[0], "\n" + carrier[line.start() :]
    if styles["slashes"] > styles["hash"] and rng.random() < 0.5:
        return before + "/* ", text, " */" + after
    mark = "// " if styles["slashes"] > styles["hash"] else "# "
    return before + mark, text.replace("\n", f"\n{indent}{mark}"), after


def hidden_in_prose(carrier: str, text: str, rng: random.Random) -> Insertion:
    """Markdown and mail pass HTML through, so what a reader never sees can stand in any prose."""
    before, inside, after = at_seam(carrier, text, rng)
    start, end = rng.choice([_COMMENT, rng.choice(_HIDDEN)])
    if carrier.startswith(("{", "[")):
        start = _escaped(start)
    return before + start, inside, end + after
