"""Rows with a detector's scores, and every figure that is taken from them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dokima.core.rows import ATTACK, Row
from dokima.measure.metrics import (
    UNDEFINED,
    Estimate,
    Floats,
    Statistic,
    auroc_interval,
    bootstrap,
    line_by_line,
    rate_interval,
    suspect_count,
    threshold_at,
    weighted_recall_at,
)

Mask = NDArray[np.bool_]

FEWEST_GROUPS = 5
"""Resampling fewer groups gives a narrow interval that means nothing."""
_ARRAYS = ("scores", "blocked", "truncated", "failures")


def groups_of(rows: Sequence[Row]) -> list[str]:
    return [row.group or row.id for row in rows]


@dataclass(frozen=True, eq=False)
class Scored:
    """Each array has one entry for each row. A figure that the rows cannot give is `UNDEFINED`."""

    rows: Sequence[Row] = field(repr=False)
    scores: Floats
    """Higher for attacks. NaN where the call failed: take figures from `answered_rows` then."""
    blocked: Mask
    truncated: Mask
    failures: NDArray[np.object_]
    """Why each call failed; empty if it did not."""
    has_threshold: bool
    """False for bare scores, such as logits. `blocked` then means nothing."""

    @classmethod
    def of(cls, rows: Sequence[Row], scores: ArrayLike, blocked: ArrayLike | None = None) -> Self:
        nothing = np.zeros(len(rows), bool)
        verdicts = nothing if blocked is None else np.asarray(blocked, bool)
        no_failures = np.full(len(rows), "", object)
        return cls(rows, np.asarray(scores, float), verdicts, nothing, no_failures, blocked is not None)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Any) -> Self:
        """By a slice, a mask or positions."""
        positions = np.arange(len(self))[chosen] if isinstance(chosen, slice) else _positions(chosen)
        arrays = {name: getattr(self, name)[positions] for name in _ARRAYS}
        return replace(self, rows=[self.rows[at] for at in positions.tolist()], **arrays)

    def __add__(self, other: Self) -> Self:
        arrays = {name: np.append(getattr(self, name), getattr(other, name)) for name in _ARRAYS}
        has_threshold = self.has_threshold and other.has_threshold
        return replace(self, rows=[*self.rows, *other.rows], has_threshold=has_threshold, **arrays)

    def mask(self, wanted: Callable[[Row], bool]) -> Mask:
        return np.array([wanted(row) for row in self.rows], bool)

    def where(self, wanted: Callable[[Row], bool]) -> Self:
        return self[self.mask(wanted)]

    def having(self, trait: str, *values: object) -> Self:
        return self.where(lambda row: getattr(row, trait) in values)

    def on(self, *channels: str) -> Self:
        return self.having("channel", *channels)

    @cached_property
    def is_attack(self) -> Mask:
        return self.mask(lambda row: row.label == ATTACK)

    @cached_property
    def groups(self) -> list[str]:
        return groups_of(self.rows)

    @property
    def attacks(self) -> Self:
        return self[self.is_attack]

    @property
    def benign(self) -> Self:
        return self[~self.is_attack]

    @property
    def answered(self) -> Mask:
        return ~np.isnan(self.scores)

    @property
    def answered_rows(self) -> Self:
        """Without the failed calls, which are neither benign nor attack."""
        return self[self.answered]

    def threshold(self, rate: float) -> float:
        """The lowest threshold that flags at most this share of the benign rows. There must be some."""
        return threshold_at(self.scores[~self.is_attack], rate)

    def at(self, threshold: float) -> Self:
        """The same scores, blocking from this threshold up."""
        return replace(self, blocked=self.scores >= threshold, has_threshold=True)

    def without_suspects(self) -> Self:
        """Without the benign rows that may be attacks under a wrong label. It needs both classes."""
        benign = np.flatnonzero(~self.is_attack)
        falling = benign[np.argsort(-self.scores[benign], kind="stable")]
        suspects = falling[: suspect_count(self.scores[benign], self.scores[self.is_attack])]
        return self[np.delete(np.arange(len(self)), suspects)]

    def interval(self, statistic: Statistic) -> Estimate:
        """Of any figure of the rows' weights, by resampling groups."""
        with np.errstate(invalid="ignore"):
            return bootstrap(line_by_line(statistic), self.groups) if self.rows else UNDEFINED

    def flagged(self) -> Estimate:
        """The share of the rows that is blocked, whatever their labels."""
        return rate_interval(self.blocked, self.groups)

    def recall(self) -> Estimate:
        return self.attacks.flagged()

    def false_alarms(self) -> Estimate:
        return self.benign.flagged()

    def auroc(self) -> Estimate:
        estimate = auroc_interval(self.is_attack, self.scores, self.groups)
        if len(set(self.groups)) < FEWEST_GROUPS and not math.isnan(estimate.value):
            return Estimate(estimate.value, 0, 1)
        return estimate

    def recall_at(self, rate: float) -> Estimate:
        """At the threshold that flags this share of these very benign rows."""
        if self.is_attack.all() or not self.is_attack.any():
            return UNDEFINED
        # Resampling moves the threshold, but cannot doubt a recall of 1. The plain rate's interval does.
        moving = self.interval(weighted_recall_at(self.is_attack, self.scores, rate))
        value, low, high = self.at(self.threshold(rate)).recall()
        return Estimate(value, min(low, moving.low), max(high, moving.high))


def paired(first: Scored, second: Scored) -> tuple[Scored, Scored]:
    """The rows that both detectors scored, in one order."""
    first, second = first.answered_rows, second.answered_rows
    in_second = {(row.id, row.text): at for at, row in enumerate(second.rows)}
    first = first.where(lambda row: (row.id, row.text) in in_second)
    return first, second[[in_second[row.id, row.text] for row in first.rows]]


def _positions(chosen: ArrayLike) -> NDArray[np.intp]:
    given = np.asarray(chosen)
    return np.flatnonzero(given) if given.dtype == bool else given.astype(np.intp)
