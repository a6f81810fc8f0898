"""What a check found, and the verdict that follows from all the checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

Status = Literal["pass", "warn", "fail", "skipped"]
AuditVerdict = Literal["pass", "fail", "inconclusive"]
NEAR_CHANCE = 0.6
"""An AUROC under this fires the stop rule, whatever limits a blueprint sets."""


@dataclass(frozen=True)
class Finding:
    """`detail` never quotes a withheld or external text; reports look the rows up by id."""

    rows: tuple[str, ...]
    detail: str
    keys: tuple[str, ...] = field(default=(), compare=False)
    """In an audit: hashes by which a later audit knows the finding again."""

    def to_json(self) -> dict[str, Any]:
        keys = {"keys": list(self.keys)} if self.keys else {}
        return {"rows": list(self.rows), "detail": self.detail, **keys}


@dataclass(frozen=True)
class CheckResult:
    status: Status
    summary: str
    """One sentence. A skipped check says here what it lacks."""
    remedy: str = ""
    findings: Sequence[Finding] = ()
    figures: Mapping[str, Any] = field(default_factory=dict)
    """JSON values, rounded so that two runs match in every byte."""

    @classmethod
    def of_faults(cls, faults: Sequence[str], clean: str, remedy: str) -> Self:
        """Each fault is a sentence. Without any, the check passes and says `clean`."""
        if not faults:
            return cls("pass", clean)
        return cls("fail", " ".join(faults), remedy, [Finding((), fault) for fault in faults])

    @property
    def count(self) -> int:
        return len(self.findings)

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "count": self.count,
            "summary": self.summary,
            "remedy": self.remedy,
            "figures": dict(self.figures),
            "findings": [finding.to_json() for finding in self.findings],
        }


@dataclass(frozen=True)
class Audit:
    rows: int
    checks: Mapping[str, CheckResult]

    @property
    def verdict(self) -> AuditVerdict:
        if any(check.status == "fail" for check in self.checks.values()):
            return "fail"
        stop_rule = self.checks.get("stop_rule")
        return "inconclusive" if stop_rule and stop_rule.status == "skipped" else "pass"

    def to_json(self) -> dict[str, Any]:
        checks = {name: check.to_json() for name, check in self.checks.items()}
        return {"verdict": self.verdict, "rows": self.rows, "checks": checks}


@dataclass(frozen=True)
class CheckLimits:
    """Where the stop rule and the shortcut checks fire. A blueprint may set its own."""

    separation: float = 0.75
    false_alarms: float = 0.25
    transfer: Mapping[str, float] = field(default_factory=dict)
    """A floor for each channel named."""
    shortcut_warn: float = 0.65
    shortcut_fail: float = 0.80

    def least_transfer(self, channel: str) -> float:
        return max(NEAR_CHANCE, self.transfer.get(channel, 0))
