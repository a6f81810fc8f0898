"""A new model beside the one that it started from, on rows that neither learnt from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dokima.checks.regression import regression
from dokima.core.evidence import CheckResult
from dokima.core.rows import Row
from dokima.diagnose.guards import Guard
from dokima.measure.scored import Scored

_FORMS = {"recall": "{:.1%}", "false alarms": "{:.1%}", "AUROC": "{:.3f}"}


@dataclass(frozen=True)
class ModelComparison:
    rows: int
    figures: dict[str, tuple[float, float]]
    """Before and after. A figure that the rows cannot give is absent."""
    regression: CheckResult

    def lines(self) -> Iterator[tuple[str, str, str]]:
        for name, (before, after) in self.figures.items():
            yield name, _FORMS[name].format(before), _FORMS[name].format(after)

    def to_json(self) -> dict[str, object]:
        """It names no slice, since the name of a source may be private too."""
        figures = {name: {"before": before, "after": after} for name, (before, after) in self.figures.items()}
        return {
            "rows": self.rows,
            **figures,
            "regression": self.regression.status,
            "findings": self.regression.count,
        }


def _figures(scored: Scored) -> list[float]:
    return [round(estimate.value, 4) for estimate in (scored.recall(), scored.false_alarms(), scored.auroc())]


def compare_models(first: Guard, second: Guard, rows: Sequence[Row]) -> ModelComparison:
    before, after = first.judge(rows), second.judge(rows)
    pairs = zip(_FORMS, _figures(before), _figures(after), strict=True)
    figures = {name: (old, new) for name, old, new in pairs if not math.isnan(old)}
    return ModelComparison(len(rows), figures, regression(before, after, earlier="the starting model"))
