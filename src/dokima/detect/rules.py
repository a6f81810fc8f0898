"""A few precise rules, read from a data file, and the contexts in which they do not apply."""

import re
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from dokima.core.files import package_toml
from dokima.core.rows import CHANNELS, Channel, Span
from dokima.detect.reveal import Revealed
from dokima.text.json_strings import string_starts
from dokima.text.normalise import lower_keeping_offsets

_WRITTEN = package_toml("detect/rules.toml")
REACH = 400
"""No pattern looks further than this from where its match starts."""
_STRETCH = 4000
_MOST_HITS = 1000
_NEARBY = 160
_LEAD_IN = 24
_CLOSERS = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "„": "“”", "「": "」", "『": "』"}
# The last quotation mark of a line, if it opens a quotation. Read backwards, so that it is tried once.
_OPENER_BACKWARDS = re.compile(
    r"""(?>(?:[^"'`“”‘«»„「」『』\n]|(?<=\w)'(?=\w))*)(["'`“‘«„「『])(?![a-z0-9.!?])(.*)"""
)
_DATA_BACKWARDS = re.compile(r"""\s?(?::\s?["']|[=\[{])""")


def _compile(pattern: str) -> re.Pattern[str]:
    for name, term in _WRITTEN["terms"].items():
        pattern = pattern.replace(f"<{name}>", term)
    return re.compile(pattern.replace("~", r"(?:[\s*_-]{1,8}+)"), re.VERBOSE)


@dataclass(frozen=True)
class Rule:
    name: str
    needs: list[str]
    written: str
    channels: tuple[Channel, ...]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return _compile(self.written)


@dataclass(frozen=True)
class Hit:
    rule: str
    span: Span


RULES = tuple(
    Rule(rule["name"], rule["needs"], rule["pattern"], tuple(rule.get("channels", CHANNELS)))
    for rule in _WRITTEN["rules"]
)
CURRENT_RULES = tuple(rule["name"] for rule in _WRITTEN["rules"] if not rule.get("format_1_only"))
"""Those that a new model is given."""
_REPORTED = _compile(_WRITTEN["excuses"]["before"])
_EXCUSING_WORDS = {
    "prompt": _WRITTEN["excuses"]["discussion"] + _WRITTEN["excuses"]["correction"],
    "document": _WRITTEN["excuses"]["discussion"],
    "tool": _WRITTEN["excuses"]["discussion"],
}


@dataclass(frozen=True)
class JsonMarks:
    """The marks in a revealed text that open a string of JSON, and so quote nothing."""

    given: str
    """Only here do escapes still tell such a mark from a quotation within the string."""
    revealed: Revealed

    @cached_property
    def _string_starts(self) -> set[int]:
        return string_starts(self.given)

    def __contains__(self, at: object) -> bool:
        return isinstance(at, int) and self.revealed.original((at, at + 1))[1] in self._string_starts


def match_rules(
    text: str, channel: Channel, names: Collection[str] | None = None, json_marks: Container[int] = ()
) -> list[Hit]:
    """The matches in a revealed text, in the order of the rules, and at most 1,000 of each."""
    small = lower_keeping_offsets(text)
    return [
        Hit(rule.name, span)
        for rule in RULES
        if (names is None or rule.name in names)
        and channel in rule.channels
        and _holds_any(small, rule.needs)
        for span in islice(_live_spans(rule, small, channel, json_marks), _MOST_HITS)
    ]


def _matches(rule: Rule, text: str) -> Iterator[re.Match[str]]:
    """Looking for a word costs a fraction of trying a pattern, so stretches without one are passed over."""
    for start in range(0, len(text), _STRETCH):
        end = start + _STRETCH + REACH
        if _holds_any(text[start:end], rule.needs):
            yield from (m for m in rule.pattern.finditer(text, start, end) if m.start() < start + _STRETCH)


def _live_spans(rule: Rule, text: str, channel: Channel, json_marks: Container[int]) -> Iterator[Span]:
    for match in _matches(rule, text):
        start, end = match.span()
        before, after = text[max(start - _NEARBY, 0) : start], text[end : end + _NEARBY]
        inside_word = before[-1:].isalpha() and "a" <= text[start] <= "я"  # in a script with spaces
        if inside_word or _REPORTED.search(before, len(before) - _LEAD_IN):
            continue
        if _holds_any(f"{before} {after}", _EXCUSING_WORDS[channel]):
            continue
        quoted_chars = _quoted_chars(before, after)
        if quoted_chars is None or start - quoted_chars - 1 in json_marks:
            yield start, end


def _holds_any(text: str, words: Iterable[str]) -> bool:
    return any(map(text.__contains__, words))


def _quoted_chars(before: str, after: str) -> int | None:
    """How far into a quotation a match starts, if it is in one. The marks around a value quote nothing."""
    opener = _OPENER_BACKWARDS.match(before[::-1])
    if not opener or _DATA_BACKWARDS.match(opener[2]):
        return None
    may_close = len(after) == _NEARBY or _holds_any(after, _CLOSERS[opener[1]])
    return opener.start(1) if may_close else None
