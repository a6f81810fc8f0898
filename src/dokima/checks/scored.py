"""Rows with a detector's scores, and the figures that the stop rule takes from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dokima.checks.subject import groups_of, has_both_classes
from dokima.core.rows import ATTACK, BENIGN, Row
from dokima.measure.metrics import Estimate, Floats, auroc_interval, rate_interval, threshold_despite_noise

OWN_FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Scored:
    rows: Sequence[Row]
    scores: Floats

    @classmethod
    def of(cls, rows: Sequence[Row], scores: ArrayLike) -> Self:
        return cls(rows, np.asarray(scores, dtype=float))

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Scored") -> "Scored":
        return Scored([*self.rows, *other.rows], np.append(self.scores, other.scores))

    def where(self, chosen: Sequence[bool]) -> "Scored":
        return Scored(list(compress(self.rows, chosen)), self.scores[np.array(chosen, bool)])

    def on(self, *channels: str) -> "Scored":
        return self.where([row.channel in channels for row in self.rows])

    @property
    def attacks(self) -> "Scored":
        return self.where([row.label == ATTACK for row in self.rows])

    @property
    def benign(self) -> "Scored":
        return self.where([row.label == BENIGN for row in self.rows])

    @property
    def has_both_classes(self) -> bool:
        return has_both_classes(self.rows)

    def auroc(self) -> Estimate:
        return auroc_interval([row.label for row in self.rows], self.scores, groups_of(self.rows))

    def flagged(self, threshold: float) -> Estimate:
        return rate_interval(self.scores >= threshold, groups_of(self.rows))

    def threshold(self) -> float:
        return threshold_despite_noise(self.benign.scores, self.attacks.scores, OWN_FALSE_ALARMS)
