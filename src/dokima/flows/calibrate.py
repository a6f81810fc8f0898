"""Move a model's thresholds so that the whole detector flags a chosen share of the user's benign traffic."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dokima.core.errors import DokimaError
from dokima.core.progress import track
from dokima.core.rows import ATTACK, BENIGN, CHANNELS, Channel, Row
from dokima.detect.detector import Detector, check_channel
from dokima.detect.model import Model
from dokima.detect.verdict import Verdict
from dokima.measure.metrics import threshold_at
from dokima.tables.inputs import Data, require_apart
from dokima.tables.rows import Reading, read_rows

_ROWS_AT_ONCE = 256
_MARGIN = 1e-6  # keeps the last allowed row allowed where another processor rounds its score differently


@dataclass(frozen=True)
class Setting:
    """A threshold, and what it blocks among the rows given. Without attacks, there is no recall."""

    threshold: float
    false_alarms: float | None
    recall: float | None


@dataclass(frozen=True)
class Recalibration:
    """One channel. It has a setting `after`, or the `fault` that stands in the way."""

    benign_rows: int
    rule_alarms: int
    before: Setting
    after: Setting | None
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
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise DokimaError(f"{out} already exists. Name a new folder for the model.")
    require_apart([out / "model.json"], [data])
    chosen = channel and check_channel(channel)
    detector = Detector(model)
    rows = read_rows(data, Reading(text_column, label_column, labels or {}), unlabelled=BENIGN)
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


def _recalibrate(detector: Detector, rows: Sequence[Row], channel: Channel, rate: float) -> Recalibration:
    verdicts: list[Verdict] = []
    for start in track(range(0, len(rows), _ROWS_AT_ONCE), f"Batches of {_ROWS_AT_ONCE} rows scored"):
        verdicts += detector.scan_many([row.text for row in rows[start : start + _ROWS_AT_ONCE]], channel)
    benign, attacks = (
        [verdict for row, verdict in zip(rows, verdicts, strict=True) if row.label == label]
        for label in (BENIGN, ATTACK)
    )

    def setting(threshold: float) -> Setting:
        return Setting(threshold, _share(benign, threshold), _share(attacks, threshold))

    before, by_rules = setting(detector.model.threshold(channel)), sum(bool(v.rule) for v in benign)
    distinct, needed = len({row.text for row in rows if row.label == BENIGN}), math.ceil(round(3 / rate, 6))
    if distinct < needed:
        fault = f"Too few rows: {rate:g} needs {needed:,} different benign texts, and there are {distinct:,}."
        return Recalibration(len(benign), by_rules, before, None, fault)
    # A new text outscores all but k of n earlier ones with probability (k + 1) / (n + 1), not k / n.
    allowed = int(rate * (len(benign) + 1) + 1e-9) - 1
    threshold = threshold_at([verdict.score for verdict in benign], allowed / len(benign))
    if threshold > 1:
        fault = (
            f"No threshold reaches {rate:g}: {sum(v.score >= 1 for v in benign):,} of {len(benign):,} rows "
            f"score 1, {by_rules:,} of them by a rule. Look for attacks among them with `dokima scan`."
        )
        return Recalibration(len(benign), by_rules, before, None, fault)
    threshold += _MARGIN * min(threshold, 1 - threshold)
    return Recalibration(len(benign), by_rules, before, setting(threshold), None)


def _share(verdicts: Sequence[Verdict], threshold: float) -> float | None:
    return sum(verdict.score >= threshold for verdict in verdicts) / len(verdicts) if verdicts else None


def _save(model: Model, out: Path) -> None:
    if out.is_dir():  # it may be the working folder or a mount, so it is filled and not replaced
        model.save(out)
        return
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
        model.save(Path(scratch, "model"))
        Path(scratch, "model").replace(out)
