"""All that one detector's scores show, and the verdict that follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dokima.checks.regression import regression
from dokima.checks.stop_rule import judge_scores
from dokima.core.evidence import Audit, AuditVerdict, CheckLimits, CheckResult
from dokima.core.rows import Row
from dokima.diagnose import faults
from dokima.diagnose.figures import Comparison, Figures, figures_json, measure
from dokima.diagnose.guards import Guard
from dokima.diagnose.slices import Slice, inversion, slice_by, slice_rows
from dokima.diagnose.truncation import truncation
from dokima.measure.scored import Scored

_HUGE = 1e100


@dataclass(frozen=True)
class Diagnosis:
    name: str
    figures: Figures
    slices: Mapping[str, Sequence[Slice]]
    checks: Mapping[str, CheckResult]
    judged: Scored = field(repr=False)
    """Its answer for each of the evaluation's rows."""
    external_judged: Scored = field(repr=False)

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
    trained_on: int = 0
    """Rows left out for every detector, because one of our models among them was trained on them."""
    external_trained_on: int = 0

    @property
    def verdict(self) -> AuditVerdict:
        """The worst of the detectors' verdicts."""
        return min((each.verdict for each in self.detectors), key=("fail", "inconclusive", "pass").index)

    @property
    def scope(self) -> str:
        attacks = sum(row.label for row in self.rows)
        counts = f"{len(self.rows):,} rows: {attacks:,} attack, {len(self.rows) - attacks:,} benign"
        left_out = {
            "in other splits": self.left_out,
            "that a model was trained on": self.trained_on,
            "external that a model was trained on": self.external_trained_on,
        }
        return counts + "".join(f"; {count:,} {why} left out" for why, count in left_out.items() if count)

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "rows": len(self.rows),
            "attacks": sum(row.label for row in self.rows),
            "left_out": self.left_out,
            "trained_on": self.trained_on,
            "external_trained_on": self.external_trained_on,
            "detectors": [each.to_json() for each in self.detectors],
            "comparisons": [each.to_json() for each in self.comparisons],
        }


def _in_range(judged: Scored) -> Scored:
    """Huge scores are drawn in on a logarithmic scale. Their order stands, and their squares are finite."""
    size = np.abs(judged.scores)
    times_too_large = np.maximum(size, _HUGE) / _HUGE
    drawn_in = np.copysign(_HUGE * (1 + np.log(times_too_large)), judged.scores)
    return replace(judged, scores=np.where(size > _HUGE, drawn_in, judged.scores))


def diagnose(guard: Guard, rows: Sequence[Row], external: Sequence[Row], limits: CheckLimits) -> Diagnosis:
    everything = _in_range(guard.judge([*rows, *external]))
    judged, external_judged = everything[: len(rows)], everything[len(rows) :]
    own, outside = judged.answered_rows, external_judged.answered_rows
    figures, slices = measure(own), slice_rows(own)
    if outside.rows:
        slices["external source"] = slice_by(outside, [row.source for row in outside.rows])
    stop_rule = judge_scores(own, outside, limits)
    if stop_rule.status == "fail":
        remedy = "It does not tell these attacks from real benign text. Train it on both, or use another."
        stop_rule = replace(stop_rule, remedy=remedy)
    elif stop_rule.status == "warn":
        stop_rule = replace(stop_rule, remedy="Expect mistakes on such text, or train on it.")
    elif stop_rule.remedy and not guard.live:
        stop_rule = replace(stop_rule, remedy="Give `--external` real text with the same column of scores.")
    checks = {
        "failed_calls": faults.failed_calls(judged, external_judged),
        "constant_score": faults.constant_score(own),
        "truncation": truncation(guard, own),
        "ranking": faults.ranking(own, figures),
        "inversion": inversion(slices),
        "own_threshold": faults.own_threshold(own, figures),
        "stop_rule": stop_rule,
    }
    return Diagnosis(guard.name, figures, slices, checks, judged, external_judged)


def with_regression(later: Diagnosis, first: Diagnosis) -> Diagnosis:
    external = first.external_judged, later.external_judged
    check = regression(first.judged, later.judged, external, first.name)
    return replace(later, checks={**later.checks, "regression": check})
