"""`calibrate`: a copy of a model that flags a chosen share of the user's benign traffic."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dokima.core.errors import DokimaError
from dokima.core.files import filling, require_vacant
from dokima.core.rows import BENIGN, CHANNELS, Channel
from dokima.detect.description import INFO
from dokima.detect.detector import Detector, check_channel
from dokima.tables.inputs import Data, require_apart
from dokima.tables.rows import ReadOptions, read_rows
from dokima.train.recalibration import Recalibration, recalibrate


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
    require_vacant(out, INFO)
    require_apart([out / INFO], [data])
    chosen = channel and check_channel(channel)
    detector = Detector(model)
    rows = read_rows(
        data, ReadOptions(text_column, label_column, labels or {}), unlabelled=BENIGN, splits=False
    )
    rows = [row for row in rows if row.text.strip()]
    if not any(row.label == BENIGN for row in rows):
        raise DokimaError("There is no benign text in the data. Give a sample of your ordinary traffic.")

    by_channel = {name: [row for row in rows if (chosen or row.channel) == name] for name in CHANNELS}
    channels = {
        name: recalibrate(detector, own, name, false_alarms) for name, own in by_channel.items() if own
    }
    thresholds: dict[str, float] = {name: c.after.threshold for name, c in channels.items() if c.after}
    if thresholds:
        with filling(out, INFO) as scratch:
            detector.model.with_thresholds(thresholds).save(scratch)
    return Calibrated(channels, out if thresholds else None)
