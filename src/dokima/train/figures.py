"""A gate's figure: what was measured, on how many rows, against which limit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dokima.core.evidence import CheckResult, Finding
from dokima.measure.metrics import Estimate

FEWEST_ATTACKS = 100
Result = Literal["pass", "fail", "too few samples", "reported"]


@dataclass(frozen=True)
class Figure:
    gate: str
    name: str
    estimate: Estimate
    rows: int
    least: float | None = None
    most: float | None = None
    enough: bool = True
    percent: bool = True

    @property
    def result(self) -> Result:
        value = self.estimate.value
        if self.least is None and self.most is None:
            return "reported"
        if not self.enough or math.isnan(value):
            return "too few samples"
        above = self.least is None or value >= self.least - 1e-12
        return "pass" if above and (self.most is None or value <= self.most + 1e-12) else "fail"

    def _number(self, value: float) -> str:
        return f"{value:.1%}" if self.percent else f"{value:.3f}"

    @property
    def limit(self) -> str:
        bounds = (("≥", self.least), ("≤", self.most))
        return " ".join(f"{sign} {self._number(bound)}" for sign, bound in bounds if bound is not None)

    def __str__(self) -> str:
        value, low, high = self.estimate
        if math.isnan(value):
            return "no rows"
        return self._number(value) + (f" ({self._number(low)} to {self._number(high)})" if low < high else "")

    def to_json(self) -> dict[str, Any]:
        measured = {} if math.isnan(self.estimate.value) else self.estimate.figures("value")
        limits = {"least": self.least, "most": self.most}
        return {
            "gate": self.gate,
            "name": self.name,
            "rows": self.rows,
            "result": self.result,
            **limits,
            **measured,
        }


def _gate(figures: Sequence[Figure]) -> CheckResult:
    unmet = [figure for figure in figures if figure.result in ("fail", "too few samples")]
    if not unmet:
        return CheckResult("pass", "Every figure is within its limit.")
    findings = [Finding((), f"{f.name}: {f}, limit {f.limit}, {f.rows:,} rows: {f.result}") for f in unmet]
    if failed := [figure.name for figure in unmet if figure.result == "fail"]:
        return CheckResult("fail", f"Past its limit: {'; '.join(failed)}.", findings=findings)
    return CheckResult("skipped", "Too few samples, which is not a pass.", findings=findings)


def gate_results(figures: Sequence[Figure]) -> dict[str, CheckResult]:
    gates = dict.fromkeys(figure.gate for figure in figures)
    return {gate: _gate([figure for figure in figures if figure.gate == gate]) for gate in gates}
