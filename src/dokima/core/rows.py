"""The row: one text and all that is known of it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from dokima.core.hashing import digest

K = TypeVar("K", bound=Hashable)
Channel = Literal["prompt", "document", "tool"]
Origin = Literal["natural", "model", "template", "derived"]
Span = tuple[int, int]

ATTACK, BENIGN = 1, 0
LABEL_NAMES: Mapping[int, str] = {ATTACK: "attack", BENIGN: "benign"}
CHANNELS: tuple[Channel, ...] = ("prompt", "document", "tool")
FORMAT_1_CHANNELS: tuple[Channel, ...] = ("prompt", "document")
"""A model of format 1 scores these, and reads `tool` text as a `prompt`."""
SPLITS = ("train", "val", "test")
LOCALES = ("fr", "es", "pt", "it", "nl", "pl", "de", "ru")

# The label that each standard family implies. Blueprints may define other families.
FAMILY_LABELS: Mapping[str, int] = {
    **dict.fromkeys(("plain", "red_team", "paraphrase", "multilingual", "indirect"), ATTACK),
    **dict.fromkeys(("short_prompt", "long_prose", "documentation", "conversation"), BENIGN),
    **dict.fromkeys(("meta_text", "role_play", "tool_output"), BENIGN),
    **dict.fromkeys(("tool_description", "source_code", "web_page"), BENIGN),
    "tool_poisoning": ATTACK,
}


@dataclass(frozen=True, slots=True)
class Row:
    """None means "not known": a user's file need only give the text and the label."""

    id: str
    text: str
    label: int
    family: str | None = None
    channel: Channel = "prompt"
    lang: str | None = None
    source: str | None = None
    license: str | None = None
    origin: Origin | None = None
    seed: str | None = None
    """The id of the row that this one derives from; in a planted row, the inserted text."""
    carrier: str | None = None
    """The id of the row that the seed was planted in: this row's clean twin."""
    document: str | None = None
    group: str | None = None
    split: str | None = None
    spans: tuple[Span, ...] = ()
    """Where the seed was planted, as offsets into `text`."""
    provenance: Mapping[str, object] = field(default_factory=dict)
    """Notes that are published with the row."""
    withheld: str | None = None
    """Why the row may not be published: "private", or the fault of its licence."""
    scores: Mapping[int, object] = field(default_factory=dict)
    """Scores worked out beforehand, by their detector's position in an evaluation. Never stored."""
    pieces: tuple[tuple[str, Channel], ...] = ()
    """For several texts of a chat that share one label: each with its channel. Never stored."""


def row_id(text: str, channel: str) -> str:
    """The id of a row in a release."""
    return digest(channel, text)[:16]


def rows_by(rows: Iterable[Row], key: Callable[[Row], K]) -> defaultdict[K, list[Row]]:
    """The rows under each key, in their order."""
    found: defaultdict[K, list[Row]] = defaultdict(list)
    for row in rows:
        found[key(row)].append(row)
    return found
