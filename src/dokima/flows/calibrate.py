"""Move a model's thresholds so that the whole detector flags a chosen share of the user's benign traffic."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dokima.core.errors import DokimaError
from dokima.core.files import PACKAGE_DATA, clear_scratch, require_unfrozen, scratch_beside, writing
from dokima.core.progress import track
from dokima.core.rows import ATTACK, BENIGN, CHANNELS, Channel, Row
from dokima.detect.description import INFO
from dokima.detect.detector import Detector, check_channel
from dokima.detect.model import Model
from dokima.detect.verdict import Verdict
from dokima.measure.metrics import auroc
from dokima.measure.scored import Mask, Scored
from dokima.tables.inputs import Data, require_apart
from dokima.tables.rows import ReadOptions, read_rows

_ROWS_AT_ONCE = 256
_PLAIN_ATTACKS = PACKAGE_DATA / "plain_attacks.toml"
_FEWEST_ATTACKS = 10
_LEAST_KEPT = 0.5  # of the attacks that the model catches now
_CHECK_LABELS = (
    "Check that 1 means attack, name the labels with --label-column or --label, and look for attacks among "
    "the benign rows with `dokima scan`."
)
_MARGIN = 1e-6  # keeps the last allowed row allowed where another processor rounds its score differently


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


@dataclass(frozen=True)
class Calibrated:
    channels: Mapping[Channel, Recalibration]
    folder: Path | None
    """The model written; None if no channel could be calibrated."""

    @property
    def complete(self) -> bool:
        return not any(channel.fault for channel in self.channels.values())

    def to_json(self) -> dict[str, Any]:
        channels = {name: asdict(channel) for name, channel in self.channels.items()}
        return {"model": self.folder and str(self.folder), "channels": channels}


def calibrate(
    data: Data,
    out: str | Path,
    *,
    false_alarms: float = 0.01,
    model: str | Path = "fast",
    channel: Channel | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Calibrated:
    """Write to `out` a copy of `model` with new thresholds. A channel without rows keeps its own.

    Rows without a label are benign. `channel` overrides the rows' own, which default to "prompt".
    """
    out = Path(out)
    if not 0 < false_alarms <= 0.5:
        raise DokimaError(
            f"A false-alarm rate is a share above 0 and up to 0.5, not {false_alarms:g}. 1% is 0.01."
        )
    require_unfrozen(out)
    clear_scratch(out / INFO)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise DokimaError(f"{out} already exists. Name a new folder for the model.")
    require_apart([out / INFO], [data])
    chosen = channel and check_channel(channel)
    detector = Detector(model)
    rows = read_rows(
        data, ReadOptions(text_column, label_column, labels or {}), unlabelled=BENIGN, splits=False
    )
    rows = [row for row in rows if row.text.strip()]
    if not any(row.label == BENIGN for row in rows):
        raise DokimaError("There is no benign text in the data. Give a sample of your ordinary traffic.")

    channels = {
        name: _recalibrate(detector, own, name, false_alarms)
        for name in CHANNELS
        if (own := [row for row in rows if (chosen or row.channel) == name])
    }
    thresholds: dict[str, float] = {name: c.after.threshold for name, c in channels.items() if c.after}
    if thresholds:
        _save(detector.model.with_thresholds(thresholds), out)
    return Calibrated(channels, out if thresholds else None)


def _scan(detector: Detector, rows: Sequence[Row], channel: Channel) -> tuple[Scored, Mask]:
    """With the rows that a rule blocks, which no threshold can change."""
    verdicts: list[Verdict] = []
    for start in track(range(0, len(rows), _ROWS_AT_ONCE), f"Batches of {_ROWS_AT_ONCE} rows scored"):
        verdicts += detector.scan_many([row.text for row in rows[start : start + _ROWS_AT_ONCE]], channel)
    scored = Scored.of(rows, [each.score for each in verdicts], [each.blocked for each in verdicts])
    return scored, np.array([bool(each.rule) for each in verdicts], bool)


def _setting(scored: Scored, threshold: float) -> OperatingPoint:
    moved = scored.at(threshold)
    false_alarms, recall = (
        float(side.blocked.mean()) if side.rows else None for side in (moved.benign, moved.attacks)
    )
    return OperatingPoint(threshold, false_alarms, recall)


def _recalibrate(detector: Detector, rows: Sequence[Row], channel: Channel, rate: float) -> Recalibration:
    scored, by_rule = _scan(detector, rows, channel)
    benign, rule_alarms = scored.benign, len(scored[by_rule].benign)
    before = _setting(scored, detector.model.threshold(channel))

    def refused(fault: str) -> Recalibration:
        return Recalibration(len(benign), rule_alarms, before, None, fault)

    distinct, needed = len({row.text for row in benign.rows}), math.ceil(round(3 / rate, 6))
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
    threshold += _MARGIN * min(threshold, 1 - threshold)
    if harm := _harm(detector, channel, scored, by_rule, threshold):
        return refused(f"{harm} {_CHECK_LABELS}")
    return Recalibration(len(benign), rule_alarms, before, _setting(scored, threshold), None)


def _harm(
    detector: Detector, channel: Channel, scored: Scored, by_rule: Mask, threshold: float
) -> str | None:
    """Attacks among the benign rows, by wrong labels or none, lift the threshold over other attacks too."""
    if len(scored.attacks) >= _FEWEST_ATTACKS and (area := auroc(scored.is_attack, scored.scores)) < 0.5:
        return f"The rows labelled benign outscore those labelled attack (AUROC {area:.2f})."
    texts = tomllib.loads(_PLAIN_ATTACKS.read_text(encoding="utf-8"))["attacks"]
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


def _save(model: Model, out: Path) -> None:
    if not out.is_dir():
        with writing(out.resolve()) as scratch:
            model.save(scratch)
        return
    # It may be the working folder or a mount, so it is filled and not replaced.
    with scratch_beside(out / INFO) as scratch:
        model.save(scratch)
        for file in sorted(
            scratch.iterdir(), key=lambda file: file.name == INFO
        ):  # that one makes it a model
            file.replace(out / file.name)
