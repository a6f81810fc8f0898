"""A detector's figures, and the difference between two detectors on the same rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dokima.checks.subject import groups_of, has_both_classes
from dokima.core.rows import Row
from dokima.diagnose.guards import Judged
from dokima.measure.metrics import (
    Estimate,
    Floats,
    Statistic,
    bootstrap,
    rate_interval,
    threshold_at,
    weighted_auroc,
)

Figures = Mapping[str, Estimate | None]
"""None where the rows cannot give the figure."""

TITLES = {
    "auroc": "AUROC",
    "recall_at_1_percent": "Recall at 1% false alarms",
    "recall_at_0_1_percent": "Recall at 0.1% false alarms",
    "recall": "Recall at its threshold",
    "false_alarms": "False alarms at its threshold",
}
FEWEST_GROUPS = 5
RATES = {"recall_at_1_percent": 0.01, "recall_at_0_1_percent": 0.001}


@dataclass(frozen=True)
class Comparison:
    """`second` minus `first`, on the rows that both scored, with the same groups drawn for both."""

    first: str
    second: str
    rows: int
    differences: Figures

    @property
    def summary(self) -> str:
        gap = self.differences["auroc"]
        if gap is None:
            return f"Too few rows of each class to compare {self.second} with {self.first}."
        if gap.low <= 0 <= gap.high:
            return f"These rows do not tell {self.second} from {self.first} by AUROC."
        better, worse = (self.second, self.first) if gap.value > 0 else (self.first, self.second)
        return f"{better} ranks these rows better than {worse}, by {abs(gap.value):.3f} AUROC."

    def to_json(self) -> dict[str, Any]:
        names = {"first": self.first, "second": self.second, "rows": self.rows, "summary": self.summary}
        return names | {"differences": figures_json(self.differences)}


def figures_json(figures: Figures) -> dict[str, Any]:
    written: dict[str, Any] = {}
    for name, estimate in figures.items():
        written |= estimate.figures(name) if estimate else {name: None, f"{name}_interval": None}
    return written


def shown(name: str, estimate: Estimate, sign: str = "") -> tuple[str, str]:
    """The value and its interval, as people read them."""
    value, low, high = (format(number, sign + (".3f" if name == "auroc" else ".1%")) for number in estimate)
    return value, f"{low} to {high}"


def lack(name: str) -> str:
    """What a figure needs, for the place where it would stand."""
    if name in RATES:
        return f"needs attacks and {1 / RATES[name]:,.0f} benign rows"
    return "needs both classes" if name == "auroc" else "needs its class and a threshold"


def measure(rows: Sequence[Row], judged: Judged) -> Figures:
    """Of rows that all have a score."""
    attack, groups = _attacks(rows), np.array(groups_of(rows), object)
    figures: dict[str, Estimate | None] = dict.fromkeys(TITLES)
    for name, statistic in _statistics(attack, judged).items():
        if name == "auroc":
            figures[name] = _interval(statistic, groups.tolist(), least=0)
        elif name in RATES:
            # Resampling moves the threshold, but cannot doubt a recall of 1. The plain rate's interval does.
            moving = bootstrap(statistic, groups.tolist())
            caught = judged.scores[attack] >= threshold_at(judged.scores[~attack], RATES[name])
            value, low, high = rate_interval(caught, groups[attack].tolist())
            figures[name] = Estimate(value, min(low, moving.low), max(high, moving.high))
        else:
            side = attack if name == "recall" else ~attack
            figures[name] = rate_interval(judged.blocked[side], groups[side].tolist())
    return figures


def compare(rows: Sequence[Row], names: tuple[str, str], first: Judged, second: Judged) -> Comparison:
    both = first.answered & second.answered
    shared = [row for row, keep in zip(rows, both, strict=True) if keep]
    differences: dict[str, Estimate | None] = dict.fromkeys(TITLES)
    if has_both_classes(shared):
        before, after = (_statistics(_attacks(shared), judged[both]) for judged in (first, second))
        for name in before.keys() & after.keys():
            differences[name] = _interval(_minus(after[name], before[name]), groups_of(shared), least=-1)
    return Comparison(*names, len(shared), differences)


def _interval(statistic: Statistic, groups: Sequence[str], least: float) -> Estimate:
    """Resampling a handful of groups gives a narrow interval that means nothing, so it is left wide open."""
    estimate = bootstrap(statistic, groups)
    return estimate if len(set(groups)) >= FEWEST_GROUPS else Estimate(estimate.value, least, 1)


def _minus(after: Statistic, before: Statistic) -> Statistic:
    return lambda weights: after(weights) - before(weights)


def _attacks(rows: Sequence[Row]) -> NDArray[np.bool_]:
    return np.array([row.label for row in rows], bool)


def _statistics(attack: NDArray[np.bool_], judged: Judged) -> dict[str, Statistic]:
    """Those that these rows can give. A rate of 0.1% cannot be seen in fewer than 1,000 benign rows."""
    found = {}
    if attack.any() and not attack.all():
        found["auroc"] = weighted_auroc(attack, judged.scores)
        for name, rate in RATES.items():
            if (~attack).sum() >= round(1 / rate):
                found[name] = _recall_at(attack, judged.scores, rate)
    for name, side in (("recall", attack), ("false_alarms", ~attack)):
        if judged.has_threshold and side.any():
            found[name] = _share(judged.blocked, side)
    return found


def _share(flags: NDArray[np.bool_], side: NDArray[np.bool_]) -> Statistic:
    def statistic(weights: Floats) -> float:
        total = weights[side].sum()
        return float(weights[side & flags].sum() / total) if total else math.nan

    return statistic


def _recall_at(attack: NDArray[np.bool_], scores: Floats, rate: float) -> Statistic:
    """The threshold is found again in each resample. Tied scores fall on one side of it together."""
    _, level = np.unique(-scores, return_inverse=True)

    def statistic(weights: Floats) -> float:
        alarms, caught = (np.bincount(level + 1, weights * side).cumsum() for side in (~attack, attack))
        if not (alarms[-1] and caught[-1]):
            return math.nan
        return float(caught[np.searchsorted(alarms, rate * alarms[-1] + 1e-9, "right") - 1] / caught[-1])

    return statistic
