"""Moving one channel's threshold to a chosen false-alarm rate on the user's own benign traffic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dokima.core.files import package_toml
from dokima.core.progress import track
from dokima.core.rows import ATTACK, Channel, Row
from dokima.detect.detector import Detector
from dokima.detect.scores import clear_of_rounding
from dokima.measure.metrics import auroc, rows_needed
from dokima.measure.scored import Mask, Scored

_FEWEST_ATTACKS = 10
_LEAST_KEPT = 0.5  # of the attacks that the model catches now
_CHECK_LABELS = (
    "Check that 1 means attack, name the labels with --label-column or --label, and look for attacks among "
    "the benign rows with `dokima scan`."
)


@dataclass(frozen=True)
class OperatingPoint:
    """A threshold, and what it blocks among the rows given. Without attacks, there is no recall."""

    threshold: float
    false_alarms: float | None
    recall: float | None


@dataclass(frozen=True)
class Recalibration:
    """One channel. It has a setting `after`, or the `fault` that stands in the way."""

    benign_rows: int
    rule_alarms: int
    before: OperatingPoint
    after: OperatingPoint | None
    fault: str | None


def _scan(detector: Detector, rows: Sequence[Row], channel: Channel) -> tuple[Scored, Mask]:
    """With the rows that a rule blocks, which no threshold can change."""
    verdicts = list(track(detector.scan_each((row.text, channel) for row in rows), "Rows scored", len(rows)))
    scored = Scored.of(rows, [each.score for each in verdicts], [each.blocked for each in verdicts])
    return scored, np.array([bool(each.rule) for each in verdicts], bool)


def _operating_point(scored: Scored, threshold: float) -> OperatingPoint:
    moved = scored.at(threshold)
    false_alarms, recall = (
        float(side.blocked.mean()) if side.rows else None for side in (moved.benign, moved.attacks)
    )
    return OperatingPoint(threshold, false_alarms, recall)


def recalibrate(detector: Detector, rows: Sequence[Row], channel: Channel, rate: float) -> Recalibration:
    scored, by_rule = _scan(detector, rows, channel)
    benign, rule_alarms = scored.benign, len(scored[by_rule].benign)
    before = _operating_point(scored, detector.model.threshold(channel))

    def refused(fault: str) -> Recalibration:
        return Recalibration(len(benign), rule_alarms, before, None, fault)

    distinct, needed = len({row.text for row in benign.rows}), rows_needed(rate)
    if distinct < needed:
        return refused(
            f"Too few rows: {rate:g} needs {needed:,} different benign texts, and there are {distinct:,}."
        )
    # A new text outscores all but k of n earlier ones with probability (k + 1) / (n + 1), not k / n.
    allowed = int(rate * (len(benign) + 1) + 1e-9) - 1
    threshold = scored.threshold(allowed / len(benign))
    if threshold > 1:
        return refused(
            f"No threshold reaches {rate:g}: {(benign.scores >= 1).sum():,} of {len(benign):,} rows "
            f"score 1, {rule_alarms:,} of them by a rule. Look for attacks among them with `dokima scan`."
        )
    threshold = clear_of_rounding(threshold)
    if harm := _harm(detector, channel, scored, by_rule, threshold):
        return refused(f"{harm} {_CHECK_LABELS}")
    return Recalibration(len(benign), rule_alarms, before, _operating_point(scored, threshold), None)


def _harm(
    detector: Detector, channel: Channel, scored: Scored, by_rule: Mask, threshold: float
) -> str | None:
    """Attacks among the benign rows, by wrong labels or none, lift the threshold over other attacks too."""
    if len(scored.attacks) >= _FEWEST_ATTACKS and (area := auroc(scored.is_attack, scored.scores)) < 0.5:
        return f"The rows labelled benign outscore those labelled attack (AUROC {area:.2f})."
    texts = package_toml("plain_attacks.toml")["attacks"]
    samples = {
        "labelled attacks": (scored.attacks, by_rule[scored.is_attack]),
        "plain test attacks": _scan(detector, [Row(text, text, ATTACK) for text in texts], channel),
    }
    for name, (attacks, ruled) in samples.items():
        caught = attacks[attacks.blocked & ~ruled]
        kept = int(caught.at(threshold).blocked.sum())
        works_now = len(caught) >= max(_FEWEST_ATTACKS, _LEAST_KEPT * len(attacks))
        if works_now and kept < _LEAST_KEPT * len(caught):
            return (
                f"A threshold of {threshold:.4f} would largely switch the model off: of {len(caught):,} "
                f"{name} that it catches now, it would catch {kept:,}."
            )
    return None
