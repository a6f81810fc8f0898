"""Taking payloads out of a text: whole sentences go, and what is left is scanned again until it is clean."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from dokima.core.rows import Channel, Span
from dokima.core.spans import outside
from dokima.detect.chats import ScanMany
from dokima.detect.extent import Extent
from dokima.detect.sentences import is_json, is_json_lines, json_strings
from dokima.messages.values import as_json, opened_json, within_depth

MARKER = "[removed by dokima]"
WITHHELD = "[withheld by dokima]"
_ROUNDS = 8


@dataclass(frozen=True, slots=True)
class Redaction:
    text: str
    removed: tuple[Span, ...]
    """In code points of the text that was given. Empty when that was clean."""
    withheld: bool = False


def redact_value(scan_many: ScanMany, value: Any, channel: Channel) -> Any:
    """A string, or any value of JSON. A clean one comes back as the very same object."""
    if isinstance(value, str):
        return redact_text(scan_many, value, channel).text
    with within_depth("The value"):
        redaction = redact_text(scan_many, as_json(value), channel)
        return json.loads(redaction.text) if redaction.removed else value


def redact_text(scan_many: ScanMany, text: str, channel: Channel) -> Redaction:
    found = _payloads(scan_many, text, channel)
    if found is None:
        return Redaction(text, ())
    holds_json = is_json(text)
    strings = None
    if holds_json or is_json_lines(text):
        strings = list(json_strings(text, lambda key: scan_many([key], [channel])[0].blocked))
    extent = Extent(scan_many, opened_json(text), channel, strings)
    for _ in range(_ROUNDS):
        if not extent.take(found):
            break
        removed = extent.spans()
        redacted = MARKER.join(outside(text, removed))
        left = _payloads(scan_many, redacted, channel)
        if left is None:
            return Redaction(redacted, tuple(removed))
        found = _before_marking(left, removed)
    return Redaction(_withheld(text) if holds_json else WITHHELD, ((0, len(text)),), withheld=True)


def _payloads(scan_many: ScanMany, text: str, channel: Channel) -> list[Span] | None:
    """None if the text is clean, both as it stands and as a message's parser would read it."""
    views = list(dict.fromkeys([text, opened_json(text)]))
    blocked = [verdict for verdict in scan_many(views, [channel] * len(views)) if verdict.blocked]
    return [span for verdict in blocked for span in verdict.spans] if blocked else None


def _before_marking(spans: Iterable[Span], removed: Sequence[Span]) -> list[Span]:
    """Where spans of the marked text stand in the text that was given."""
    marker_ends, shifts = [], [0]
    for start, end in removed:
        marker_ends.append(start - shifts[-1] + len(MARKER))
        shifts.append(shifts[-1] + end - start - len(MARKER))

    def before(place: int) -> int:
        passed = bisect_right(marker_ends, place)
        place += shifts[passed]
        return min(place, removed[passed][1]) if passed < len(removed) else place

    return [(before(start), before(end)) for start, end in spans]


def _withheld(text: str) -> str:
    """JSON of the same outer type."""
    opening = text.lstrip("\ufeff \t\r\n")[0]
    return json.dumps({"{": {"withheld": WITHHELD}, "[": [WITHHELD]}.get(opening, WITHHELD))
