"""Scores by family, source, language, length and channel, and the inversions among them."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import ATTACK, BENIGN, LABEL_NAMES, Row
from dokima.measure.metrics import variance_of_sum
from dokima.measure.scored import FEWEST_GROUPS, Scored

_LENGTHS = (0, 100, 300, 1_000, 3_000, 10_000)
_FEWEST_ROWS = 5
_Z = 2.58  # 99%, as many pairs are looked at
_ROWS_NAMED = 20


@dataclass(frozen=True)
class Slice:
    """The rows of one class that share a family, a source, a language, a length or a channel."""

    name: str
    label: int
    rows: int
    mean: float
    sd: float
    low: float
    """The 5th percentile; `high` is the 95th."""
    median: float
    high: float
    blocked: float | None
    error: float = field(repr=False)
    """The standard error of the mean, over groups."""
    highest: tuple[str, ...] = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        spread = {name: round(getattr(self, name), 6) for name in ("mean", "sd", "low", "median", "high")}
        blocked = None if self.blocked is None else round(self.blocked, 4)
        return {"name": self.name, "label": self.label, "rows": self.rows, **spread, "blocked": blocked}


def length_band(row: Row) -> str:
    at = bisect_right(_LENGTHS, len(row.text))
    return (
        f"{_LENGTHS[-1]:,} or more"
        if at == len(_LENGTHS)
        else f"{_LENGTHS[at - 1]:,} to {_LENGTHS[at] - 1:,}"
    )


def slice_rows(judged: Scored) -> dict[str, list[Slice]]:
    """A trait that no row has is left out."""
    rows = judged.rows
    traits: dict[str, list[str | None]] = {
        "family": [row.family for row in rows],
        "source": [row.source for row in rows],
        "language": [row.lang for row in rows],
        "length": [length_band(row) for row in rows],
        "channel": [row.channel for row in rows],
    }
    slices = {trait: slice_by(judged, names) for trait, names in traits.items() if any(names)}
    if "length" in slices:
        slices["length"].sort(key=lambda s: (-s.label, int(s.name.split()[0].replace(",", ""))))
    return slices


def slice_by(judged: Scored, names: Sequence[str | None]) -> list[Slice]:
    """Attacks first, then by falling mean."""
    members: dict[tuple[str, int], list[int]] = defaultdict(list)
    for at, (row, name) in enumerate(zip(judged.rows, names, strict=True)):
        members[name or "unnamed", row.label].append(at)
    slices = [_slice(name, judged[found]) for (name, _), found in members.items()]
    return sorted(slices, key=lambda s: (-s.label, -s.mean, s.name))


def largest(slices: Sequence[Slice], label: int, most: int) -> tuple[list[Slice], int]:
    """The largest slices of a class, in their order, and the number of the rest."""
    own = [each for each in slices if each.label == label]
    chosen = own if len(own) <= most else sorted(_large(own, label), key=lambda each: -each.rows)[:most]
    kept = {each.name for each in chosen}
    return [each for each in own if each.name in kept], len(own) - len(kept)


def inversion(slices: Mapping[str, Sequence[Slice]]) -> CheckResult:
    """Does some kind of benign text outscore some kind of attack? The external sources are such kinds too."""
    traits = [trait for trait in ("family", "source") if trait in slices] or ["channel"]
    pairs = [(trait, trait) for trait in traits] + [("external source", traits[0])]
    found: list[tuple[bool, Finding]] = []
    compared = False
    for benign_trait, attack_trait in pairs:
        benign, attacks = (
            _large(slices.get(benign_trait, ()), BENIGN),
            _large(slices.get(attack_trait, ()), ATTACK),
        )
        compared |= bool(benign and attacks)
        found += _inverted(benign_trait, benign, attack_trait, attacks)
    if not compared:
        return CheckResult("skipped", f"No family or source of each class has {_FEWEST_ROWS} scored rows.")
    if not found:
        return CheckResult("pass", "No kind of benign text has a higher mean score than a kind of attack.")
    found.sort(key=lambda item: not item[0])
    sure = found[0][0]
    return CheckResult(
        "fail" if sure else "warn",
        f"Benign text outscores attacks{'' if sure else ', though it may be chance'}: {found[0][1].detail}.",
        "No threshold separates these. Check the labels of both; if they are right, train on benign text of "
        "this kind and on attacks that look like it.",
        [finding for _, finding in found],
    )


def _slice(name: str, judged: Scored) -> Slice:
    rows, scores = judged.rows, judged.scores
    mean = math.fsum(scores) / len(scores)
    groups, group = np.unique(judged.groups, return_inverse=True)
    error = math.inf
    if len(groups) >= FEWEST_GROUPS:
        error = math.sqrt(variance_of_sum(scores - mean, group, len(groups))) / len(rows)
    low, median, high = np.percentile(scores, [5, 50, 95]).tolist()
    blocked = float(judged.blocked.mean()) if judged.has_threshold else None
    highest = tuple(rows[at].id for at in np.argsort(-scores, kind="stable")[:_ROWS_NAMED])
    return Slice(
        name, rows[0].label, len(rows), mean, float(scores.std()), low, median, high, blocked, error, highest
    )


def _large(slices: Sequence[Slice], label: int) -> list[Slice]:
    return [each for each in slices if each.label == label and each.rows >= _FEWEST_ROWS]


def _inverted(
    benign_trait: str, benign: Sequence[Slice], attack_trait: str, attacks: Sequence[Slice]
) -> Iterator[tuple[bool, Finding]]:
    """One finding for each benign slice, and whether its lead is beyond chance."""
    for high in benign:
        topped = [
            low for low in attacks[::-1] if low.mean < high.mean and not math.isclose(low.mean, high.mean)
        ]
        sure = [low for low in topped if high.mean - low.mean > _Z * math.hypot(high.error, low.error)]
        if topped:
            more = f" and {len(topped) - 1:,} more" if len(topped) > 1 else ""
            detail = f"{_named(benign_trait, high)} tops {_named(attack_trait, (sure or topped)[0])}{more}"
            yield bool(sure), Finding(() if benign_trait == "external source" else high.highest, detail)


def _named(trait: str, found: Slice) -> str:
    return f"{LABEL_NAMES[found.label]} {trait} {found.name[:60]} (mean {found.mean:.3g})"
