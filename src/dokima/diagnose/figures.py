"""A detector's figures, and the difference between two detectors on the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dokima.checks.subject import has_both_classes
from dokima.measure.metrics import (
    Estimate,
    Statistic,
    weighted_auroc,
    weighted_recall_at,
    weighted_share,
)
from dokima.measure.scored import FEWEST_GROUPS, Scored, paired

Figures = Mapping[str, Estimate | None]
"""None where the rows cannot give the figure."""

TITLES = {
    "auroc": "AUROC",
    "recall_at_1_percent": "Recall at 1% false alarms",
    "recall_at_0_1_percent": "Recall at 0.1% false alarms",
    "recall": "Recall at its threshold",
    "false_alarms": "False alarms at its threshold",
}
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


def measure(scored: Scored) -> Figures:
    """Of rows that all have a score."""
    plain = {"auroc": scored.auroc, "recall": scored.recall, "false_alarms": scored.false_alarms}
    figures: dict[str, Estimate | None] = dict.fromkeys(TITLES)
    for name in _statistics(scored):
        figures[name] = scored.recall_at(RATES[name]) if name in RATES else plain[name]()
    return figures


def compare(names: tuple[str, str], first: Scored, second: Scored) -> Comparison:
    first, second = paired(first, second)
    differences: dict[str, Estimate | None] = dict.fromkeys(TITLES)
    if has_both_classes(first.rows):
        before, after = _statistics(first), _statistics(second)
        enough_groups = len(set(first.groups)) >= FEWEST_GROUPS
        for name in before.keys() & after.keys():
            gap = first.interval(_minus(after[name], before[name]))
            differences[name] = gap if enough_groups else Estimate(gap.value, -1, 1)
    return Comparison(*names, len(first), differences)


def _minus(after: Statistic, before: Statistic) -> Statistic:
    return lambda weights: after(weights) - before(weights)


def _statistics(scored: Scored) -> dict[str, Statistic]:
    """Those that these rows can give. A rate of 0.1% cannot be seen in fewer than 1,000 benign rows."""
    attack, found = scored.is_attack, {}
    if attack.any() and not attack.all():
        found["auroc"] = weighted_auroc(attack, scored.scores)
        for name, rate in RATES.items():
            if (~attack).sum() >= round(1 / rate):
                found[name] = weighted_recall_at(attack, scored.scores, rate)
    for name, side in (("recall", attack), ("false_alarms", ~attack)):
        if scored.has_threshold and side.any():
            found[name] = weighted_share(scored.blocked, side)
    return found
