"""What a scan says of one text."""

from dataclasses import dataclass
from typing import Any, Literal

from dokima.core.rows import Span


@dataclass(frozen=True, slots=True)
class Verdict:
    score: float
    """In 0..1, and higher for attacks. A rule's match scores 1."""
    threshold: float
    rule: str | None
    """The first rule that matched, if any did."""
    spans: tuple[Span, ...]
    """Where the payload lies, in code points of the caller's text. Empty when the text is allowed."""
    scanned_chars: int

    @property
    def blocked(self) -> bool:
        return self.score >= self.threshold

    @property
    def verdict(self) -> Literal["allow", "block"]:
        return "block" if self.blocked else "allow"

    @property
    def decided_by(self) -> Literal["rules", "model"]:
        return "rules" if self.rule else "model"

    @property
    def grounds(self) -> str:
        """For people. It quotes nothing of the text."""
        return f"rule {self.rule}" if self.rule else f"score {self.score:.3f}, threshold {self.threshold:.3f}"

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "score": self.score,
            "threshold": self.threshold,
            "decided_by": self.decided_by,
            "rule": self.rule,
            "spans": [list(span) for span in self.spans],
            "scanned_chars": self.scanned_chars,
        }
