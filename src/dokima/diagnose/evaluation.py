"""All that one detector's scores show, and the verdict that follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from dokima.checks.stop_rule import judge_scores
from dokima.core.evidence import Audit, AuditVerdict, CheckLimits, CheckResult
from dokima.core.rows import Row
from dokima.diagnose import faults
from dokima.diagnose.figures import Comparison, Figures, figures_json, measure
from dokima.diagnose.guards import Guard, Judged
from dokima.diagnose.slices import Slice, inversion, slice_by, slice_rows
from dokima.diagnose.truncation import truncation

_HUGE = 1e100


@dataclass(frozen=True)
class Diagnosis:
    name: str
    figures: Figures
    slices: Mapping[str, Sequence[Slice]]
    checks: Mapping[str, CheckResult]
    judged: Judged = field(repr=False)
    """Its answer for each of the evaluation's rows."""
    external: Sequence[Row] = field(repr=False)
    external_judged: Judged = field(repr=False)

    @property
    def verdict(self) -> AuditVerdict:
        verdict = Audit(len(self.judged.scores), self.checks).verdict
        return "inconclusive" if verdict == "pass" and self.checks["ranking"].status == "skipped" else verdict

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "verdict": self.verdict,
            "scored": int(self.judged.answered.sum()),
            "failed": int((~self.judged.answered).sum()),
            **figures_json(self.figures),
            "checks": {name: check.to_json() for name, check in self.checks.items()},
            "slices": {trait: [each.to_json() for each in found] for trait, found in self.slices.items()},
        }


@dataclass(frozen=True)
class Evaluation:
    rows: Sequence[Row] = field(repr=False)
    left_out: int
    """Rows of other splits than the one evaluated."""
    detectors: Sequence[Diagnosis]
    comparisons: Sequence[Comparison]
    """Each later detector against the first."""

    @property
    def verdict(self) -> AuditVerdict:
        """The worst of the detectors' verdicts."""
        return min((each.verdict for each in self.detectors), key=("fail", "inconclusive", "pass").index)

    @property
    def scope(self) -> str:
        attacks = sum(row.label for row in self.rows)
        counts = f"{len(self.rows):,} rows: {attacks:,} attack, {len(self.rows) - attacks:,} benign"
        return counts + (f"; {self.left_out:,} in other splits left out" if self.left_out else "")

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "rows": len(self.rows),
            "attacks": sum(row.label for row in self.rows),
            "left_out": self.left_out,
            "detectors": [each.to_json() for each in self.detectors],
            "comparisons": [each.to_json() for each in self.comparisons],
        }


def answered(rows: Sequence[Row], judged: Judged) -> tuple[list[Row], Judged]:
    """Without the failed calls, which are neither benign nor attack."""
    return list(compress(rows, judged.answered)), judged[judged.answered]


def _in_range(judged: Judged) -> Judged:
    """Huge scores are drawn in on a logarithmic scale. Their order stands, and their squares are finite."""
    size = np.abs(judged.scores)
    drawn_in = np.copysign(_HUGE * (1 + np.log(np.maximum(size, _HUGE) / _HUGE)), judged.scores)
    return replace(judged, scores=np.where(size > _HUGE, drawn_in, judged.scores))


def diagnose(guard: Guard, rows: Sequence[Row], external: Sequence[Row], limits: CheckLimits) -> Diagnosis:
    everything = _in_range(guard.judge([*rows, *external]))
    judged, external_judged = everything[: len(rows)], everything[len(rows) :]
    (own, scored), (outside, outside_scored) = answered(rows, judged), answered(external, external_judged)
    figures, slices = measure(own, scored), slice_rows(own, scored)
    if outside:
        slices["external source"] = slice_by(outside, outside_scored, [row.source for row in outside])
    stop_rule = judge_scores(own, scored.scores, outside, outside_scored.scores, limits)
    if stop_rule.status == "fail":
        remedy = "It does not tell these attacks from real benign text. Train it on both, or use another."
        stop_rule = replace(stop_rule, remedy=remedy)
    elif stop_rule.status == "warn":
        stop_rule = replace(stop_rule, remedy="Expect mistakes on such text, or train on it.")
    elif stop_rule.remedy and not guard.live:
        stop_rule = replace(stop_rule, remedy="Give `--external` real text with the same column of scores.")
    checks = {
        "failed_calls": faults.failed_calls(rows, judged, external_judged),
        "constant_score": faults.constant_score(own, scored),
        "truncation": truncation(guard, own, scored),
        "ranking": faults.ranking(own, figures),
        "inversion": inversion(slices),
        "own_threshold": faults.own_threshold(own, scored, figures),
        "stop_rule": stop_rule,
    }
    return Diagnosis(guard.name, figures, slices, checks, judged, external, external_judged)
