"""AUROC, thresholds and intervals. Intervals resample whole groups: near-copies are not fresh evidence."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Statistic = Callable[[Floats], float]
"""A figure as a function of each row's weight. It is NaN where the weights leave it undefined."""
Statistics = Callable[[Floats], Any]
"""The same, for a matrix of weights too: one figure for each of its lines."""

_RESAMPLES = 500
_BLOCK_WEIGHTS = 2**15  # so many are worked on at once, which stay in the processor's cache
_FAR_OUT = 1.5  # Tukey's fence, in interquartile ranges
_Z = 1.96  # all intervals are 95%


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"

    def figures(self, name: str) -> dict[str, Any]:
        value, low, high = (round(number, 4) for number in self)
        return {name: value, f"{name}_interval": [low, high]}


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


def weighted_auroc(labels: ArrayLike, scores: ArrayLike) -> Statistics:
    """Sorts once, so that each resample costs only a running sum."""
    is_attack, scores = np.asarray(labels, dtype=bool), np.asarray(scores, dtype=float)
    rising = np.argsort(scores)
    attacks, benign = rising[is_attack[rising]], rising[~is_attack[rising]]
    # For each attack: how many benign rows score lower, and how many no higher.
    lower = np.searchsorted(scores[benign], scores[attacks], "left")
    no_higher = np.searchsorted(scores[benign], scores[attacks], "right")

    def statistic(weights: Floats) -> Any:
        attack_weights = weights.take(attacks, axis=-1)
        benign_sums = np.zeros((*weights.shape[:-1], len(benign) + 1))
        np.cumsum(weights.take(benign, axis=-1), axis=-1, out=benign_sums[..., 1:])
        beaten = (benign_sums.take(lower, axis=-1) + benign_sums.take(no_higher, axis=-1)) / 2
        pairs = attack_weights.sum(axis=-1) * benign_sums[..., -1]
        with np.errstate(invalid="ignore"):
            return (attack_weights * beaten).sum(axis=-1) / pairs

    return statistic


def auroc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that an attack outscores a benign row, ties counting half. NaN without both classes."""
    return float(weighted_auroc(labels, scores)(np.ones(np.shape(labels))))


def roc_curve(labels: ArrayLike, scores: ArrayLike) -> tuple[Floats, Floats]:
    """False alarms and recall at each threshold, from (0, 0) to (1, 1). It needs both classes."""
    attack = np.asarray(labels, dtype=bool)
    _, level = np.unique(-np.asarray(scores, dtype=float), return_inverse=True)
    false_alarms, recall = (np.bincount(level + 1, side).cumsum() / side.sum() for side in (~attack, attack))
    return false_alarms, recall


def weighted_threshold(benign_scores: ArrayLike, rate: float) -> Statistic:
    """The rule for thresholds: the lowest at which `score >= threshold` flags at most this share."""
    scores = np.asarray(benign_scores, dtype=float)
    order = np.argsort(-scores)
    falling = scores[order]

    def statistic(weights: Floats) -> float:
        flagged = weights[order].cumsum()
        allowed = np.searchsorted(flagged, rate * flagged[-1] + 1e-9, "right")
        return float(falling[-1] if allowed >= len(falling) else np.nextafter(falling[allowed], np.inf))

    return statistic


def rows_needed(rate: float) -> int:
    """The rule of three: among fewer rows, even no event at all would not show a rate this low."""
    return math.ceil(round(3 / rate, 6))


def threshold_at(benign_scores: ArrayLike, rate: float) -> float:
    return weighted_threshold(benign_scores, rate)(np.ones(np.shape(benign_scores)))


def weighted_share(flags: ArrayLike, among: ArrayLike) -> Statistic:
    """The share that is flagged, among the rows of a mask."""
    side = np.asarray(among, dtype=bool)
    flagged = side & np.asarray(flags, dtype=bool)

    def statistic(weights: Floats) -> float:
        total = weights[side].sum()
        return float(weights[flagged].sum() / total) if total else math.nan

    return statistic


def weighted_recall_at(labels: ArrayLike, scores: Floats, rate: float) -> Statistic:
    """The threshold is found again in each resample. It needs both classes."""
    attack = np.asarray(labels, dtype=bool)
    threshold = weighted_threshold(scores[~attack], rate)

    def statistic(weights: Floats) -> float:
        benign = weights[~attack]
        return weighted_share(scores >= threshold(benign), attack)(weights) if benign.any() else math.nan

    return statistic


def suspect_count(benign_scores: ArrayLike, attack_scores: ArrayLike) -> int:
    """How many of the highest benign rows may be attacks under a wrong label.

    A few of those would lift a threshold above every attack. One that is set without them catches at least
    half of the attacks, if their median is above that of the benign rows.
    """
    rising = np.sort(np.asarray(benign_scores, dtype=float))
    typical_benign, typical_attack = np.median(rising), np.median(np.asarray(attack_scores, dtype=float))
    if typical_attack <= typical_benign:
        return 0
    # Half of the wrongly labelled rows outscore the typical attack, so allow for twice as many as are seen
    # there, and for chance. Those of one low-scoring template escape that count, but lie far from the rest.
    seen = np.count_nonzero(rising >= typical_attack)
    lower, upper = np.percentile(rising, [25, 75])
    outliers = int(np.sum(rising > upper + _FAR_OUT * (upper - lower)))
    suspects = max(int(2 * seen + 3 * math.sqrt(seen) + 3), outliers)
    nearer_to_attacks = int(np.sum(rising > (typical_benign + typical_attack) / 2))
    return min(suspects, nearer_to_attacks)


def variance_of_sum(deviations: Floats, group_of: NDArray[np.intp], groups: int) -> float:
    """Rows of one group move together, so each group's deviations are added before they are squared."""
    return float((np.bincount(group_of, deviations) ** 2).sum() * groups / (groups - 1))


def line_by_line(statistic: Statistic) -> Statistics:
    return lambda weights: np.apply_along_axis(statistic, -1, weights)


def _resampled_weights(group_of: NDArray[np.intp], groups: int) -> Iterator[Floats]:
    """Blocks of resamples. A line gives, for each row, how often its group was drawn."""
    random, block_lines = np.random.default_rng(0), max(_BLOCK_WEIGHTS // len(group_of), 1)
    for done in range(0, _RESAMPLES, block_lines):
        lines = min(block_lines, _RESAMPLES - done)
        drawn = random.integers(groups, size=(lines, groups))
        drawn += groups * np.arange(lines)[:, None]  # each line is counted in bins of its own
        times_drawn = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        yield times_drawn.take(group_of, axis=1).astype(float)


def bootstrap(statistic: Statistics, groups: Sequence[str]) -> Estimate:
    """The percentile interval. Groups are numbered by name, so the order of rows does not matter."""
    number = {name: index for index, name in enumerate(sorted(set(groups)))}
    group_of = np.array([number[name] for name in groups], dtype=np.intp)
    value = float(statistic(np.ones(len(group_of))))
    if math.isnan(value):
        return UNDEFINED
    resampled = np.concatenate([statistic(block) for block in _resampled_weights(group_of, len(number))])
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Estimate(value, min(float(low), value), max(float(high), value))


def auroc_interval(labels: ArrayLike, scores: ArrayLike, groups: Sequence[str]) -> Estimate:
    return bootstrap(weighted_auroc(labels, scores), groups)


def rate_interval(flags: ArrayLike, groups: Sequence[str]) -> Estimate:
    """The share of rows flagged. NaN without rows."""
    flagged = np.asarray(flags, dtype=float)
    if not len(flagged):
        return UNDEFINED
    rate, low, high = bootstrap(lambda weights: weights @ flagged / weights.sum(axis=-1), groups)
    # Resampling 0 of 40 gives 0 to 0. Wilson's interval over the groups keeps the doubt that is due.
    count = len(set(groups))
    centre = (rate * count + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(rate * (1 - rate) * count + _Z**2 / 4) / (count + _Z**2)
    return Estimate(rate, max(0.0, min(low, centre - reach)), min(1.0, max(high, centre + reach)))
