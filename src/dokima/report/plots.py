"""The geometry of the report's plots. The macros of the same names in parts.html draw them.

Positions are percentages of the plot's width or height, rounded so that a page is the same in every byte.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dokima.core.rows import ATTACK, BENIGN, LABEL_NAMES, Row
from dokima.measure.metrics import auroc, roc_curve

Plot = dict[str, Any]
_MOST_LINES = 12
_LENGTH_BINS = 32


class Scores(NamedTuple):
    """One line of the plot of scores."""

    name: str
    label: int
    values: ArrayLike
    external: bool = False


class Curve(NamedTuple):
    name: str
    labels: ArrayLike
    scores: ArrayLike


def scores_by(
    rows: Sequence[Row], scores: ArrayLike, key: Callable[[Row], str], external: bool = False
) -> list[Scores]:
    """A line for each class under each key, attacks first. The smallest are pooled if there are many."""
    names = _pooled([key(row) for row in rows], [row.label for row in rows])
    lines: dict[tuple[int, str], list[float]] = {}
    for row, name, score in zip(rows, names, np.asarray(scores).tolist(), strict=True):
        lines.setdefault((row.label, name), []).append(score)
    order = sorted(lines, key=lambda line: (-line[0], -np.median(lines[line]), line[1]))
    return [Scores(name, label, lines[label, name], external) for label, name in order]


def own_and_external(
    own: Sequence[Row], own_scores: ArrayLike, external: Sequence[Row], external_scores: ArrayLike
) -> list[Scores]:
    """A corpus's own rows by family, and then the external ones by source."""

    def kind(row: Row) -> str:
        return row.family or row.source or LABEL_NAMES[row.label]

    by_source = scores_by(external, external_scores, lambda row: row.source or kind(row), True)
    return scores_by(own, own_scores, kind) + by_source


def score_ranges(lines: Sequence[Scores], threshold: float | None = None) -> Plot:
    """The median, the middle half and the middle nine tenths of each line's scores."""
    spreads = np.array([np.percentile(np.asarray(line.values), [5, 25, 50, 75, 95]) for line in lines])
    reach = np.append(spreads, [] if threshold is None else threshold)
    # Wide enough that its ends differ as floats, however large or small the scores are.
    margin = 0.03 * max(np.ptp(reach) or 1, np.abs(reach).max() * 1e-9, 1e-300)
    low, high = reach.min() - margin, reach.max() + margin

    def place(score: float) -> float:
        return round(float(100 * (score - low) / (high - low)), 1)

    return {
        "lines": [
            {"name": line.name, "side": LABEL_NAMES[line.label], "external": line.external}
            | {"rows": np.size(line.values), "median": f"{spread[2]:.3g}", "at": list(map(place, spread))}
            for line, spread in zip(lines, spreads, strict=True)
        ],
        "ticks": [(place(tick), f"{tick:g}") for tick in _round_numbers(low, high)],
        "threshold": None if threshold is None else place(threshold),
    }


def length_histogram(rows: Sequence[Row]) -> Plot:
    """The share of each class at each length, on a logarithmic scale."""
    logs = np.log10([max(len(row.text), 1) for row in rows])
    labels = np.array([row.label for row in rows])
    low, high = math.floor(logs.min()), math.floor(logs.max()) + 1
    shares = {
        name: np.histogram(logs[labels == label], _LENGTH_BINS, (low, high))[0] / (labels == label).sum()
        for label, name in LABEL_NAMES.items()
        if label in labels
    }
    tallest, edges = max(share.max() for share in shares.values()), np.linspace(0, 100, _LENGTH_BINS + 1)
    return {
        "outlines": {
            name: _points(edges.repeat(2), np.pad((96 * share / tallest).repeat(2), 1))
            for name, share in shares.items()
        },
        "ticks": [(round(100 * (n - low) / (high - low), 1), f"{10**n:,}") for n in range(low, high + 1)],
    }


def mix_bars(rows: Sequence[Row], key: Callable[[Row], str]) -> Plot:
    names = _pooled([key(row) for row in rows], [None] * len(rows))
    totals, counts = Counter(names), Counter(zip(names, (row.label for row in rows), strict=True))
    longest = max(totals.values())
    return {
        "bars": [
            {"name": name, "rows": totals[name]}
            | {
                LABEL_NAMES[label]: round(100 * counts[name, label] / longest, 1)
                for label in (ATTACK, BENIGN)
            }
            for name in sorted(totals, key=lambda name: (-totals[name], name))
        ]
    }


def roc_curves(curves: Sequence[Curve]) -> Plot:
    """Up to five curves. One that lacks a class is left out."""
    drawn = []
    for name, labels, scores in curves:
        if not math.isnan(area := auroc(labels, scores)):
            false_alarms, recall = roc_curve(labels, scores)
            points = _points(np.round(200 * false_alarms) / 2, np.round(200 * recall) / 2)
            drawn.append({"name": name, "auroc": f"{area:.2f}", "points": points})
    return {"curves": drawn}


def _pooled(names: list[str], sides: Sequence[int | None]) -> list[str]:
    """The rarest names become "3 others", counted on each side apart. A lone one keeps its name."""
    counts, pairs = Counter(names), list(zip(names, sides, strict=True))
    if len(counts) <= _MOST_LINES:
        return names
    kept = set(sorted(counts, key=lambda name: (-counts[name], name))[: _MOST_LINES - 1])
    others = Counter(side for name, side in set(pairs) if name not in kept)
    return [name if name in kept or others[side] == 1 else f"{others[side]:,} others" for name, side in pairs]


def _points(xs: Any, ys: Any) -> str:
    """For an SVG polyline in a box of 100 by 100, where y runs downwards."""
    return " ".join(dict.fromkeys(f"{x:.1f},{100 - y:.1f}" for x, y in zip(xs, ys, strict=True)))


def _round_numbers(low: float, high: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 6)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
