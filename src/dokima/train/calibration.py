"""From a scorer to a model: the correction for length, and a threshold for each channel."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dokima.core.rows import BENIGN, CHANNELS, Row
from dokima.detect.detector import Detector
from dokima.detect.model import Calibration, Model, Scorer, Windows
from dokima.detect.reveal import reveal
from dokima.diagnose.guards import detector_guard
from dokima.measure.metrics import threshold_at

_TAIL_SHARE = 0.03
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Remembering:
    """Calibrating, choosing and the gates read the same rows, and an encoder is slow."""

    scorer: Scorer
    seen: dict[tuple[str, str], Windows] = field(default_factory=dict)

    def windows(self, texts: Sequence[str], channels: Sequence[str]) -> list[Windows]:
        keys = list(zip(texts, channels, strict=True))
        if new := [key for key in dict.fromkeys(keys) if key not in self.seen]:
            found = self.scorer.windows([text for text, _ in new], [channel for _, channel in new])
            self.seen.update(zip(new, found, strict=True))
        return [self.seen[key] for key in keys]


def _calibrate(model: Model, benign: Sequence[Row], rate: float) -> Calibration:
    channel = benign[0].channel
    unset = {name: Calibration() for name in CHANNELS}
    detector_guard(Detector(model), f"the model, on benign {channel}s").judge(benign)  # with progress
    texts = [reveal(row.text).text for row in benign]
    best = np.array([w.logits.max(initial=-99) for w in model.scorer.windows(texts, [channel] * len(texts))])
    # The scale of an exponential tail is its mean excess over any high point.
    high = np.quantile(best, 1 - _TAIL_SHARE)
    tail = float((best[best >= high] - high).mean())
    corrected = Calibration(0.5, round(tail, 4), round(float(np.mean([len(text) for text in texts])), 1))
    detector = Detector(replace(model, info=replace(model.info, channels=unset | {channel: corrected})))
    scores = detector_guard(detector, "the detector").judge(benign).scores
    return replace(corrected, threshold=min(threshold_at(scores, rate), 1.0))


def calibrated(model: Model, rows: Sequence[Row], rate: float) -> Model:
    """Thresholds at which the detector, rules included, flags this share of the benign rows."""
    benign, channels = [row for row in rows if row.label == BENIGN], {}
    for channel in CHANNELS:
        own = [row for row in benign if row.channel == channel]
        # A corpus of one channel still yields a model that is asked about both.
        own = own if len(own) >= _FEWEST_ROWS else [replace(row, channel=channel) for row in benign]
        channels[str(channel)] = _calibrate(model, own, rate)
    return replace(model, info=replace(model.info, channels=channels))
