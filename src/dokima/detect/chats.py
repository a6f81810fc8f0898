"""Verdicts on a chat, or on a list of tools."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_TEXT_CHARS
from dokima.core.rows import Channel
from dokima.detect.verdict import Verdict
from dokima.messages.pieces import Piece

ScanMany = Callable[[Sequence[str], Sequence[Channel]], list[Verdict]]


@dataclass(frozen=True, slots=True)
class PieceVerdict(Verdict):
    """The verdict on one text of a chat, or on one tool. Its spans index `text`."""

    path: str
    text: str
    channel: Channel
    part: int | None

    def to_json(self) -> dict[str, Any]:
        place = {"path": self.path, "channel": self.channel}
        return Verdict.to_json(self) | place | ({} if self.part is None else {"part": self.part})


@dataclass(frozen=True, slots=True)
class ChatVerdict:
    results: tuple[PieceVerdict, ...]

    @classmethod
    def of(cls, pieces: Iterable[Piece], verdicts: Iterable[Verdict]) -> "ChatVerdict":
        return cls(
            tuple(
                PieceVerdict(each.score, each.threshold, each.rule, each.spans, each.scanned_chars, *piece)
                for piece, each in zip(pieces, verdicts, strict=True)
            )
        )

    @property
    def blocked(self) -> bool:
        return any(result.blocked for result in self.results)

    @property
    def verdict(self) -> Literal["allow", "block"]:
        return "block" if self.blocked else "allow"

    def to_json(self) -> dict[str, Any]:
        return {"verdict": self.verdict, "results": [result.to_json() for result in self.results]}


def check_lengths(pieces: Iterable[Piece]) -> None:
    for piece in pieces:
        if len(piece.text) > MAX_TEXT_CHARS:
            raise DokimaError(
                f"{piece.path} is over the limit of {MAX_TEXT_CHARS:,} characters. Send it in parts."
            )


def scan_pieces(scan_many: ScanMany, pieces: Sequence[Piece]) -> ChatVerdict:
    check_lengths(pieces)
    verdicts = scan_many([piece.text for piece in pieces], [piece.channel for piece in pieces])
    return ChatVerdict.of(pieces, verdicts)
