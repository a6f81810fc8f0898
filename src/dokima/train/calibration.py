"""From a scorer to a model: the correction for length, and a threshold for each channel."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dokima.core.rows import BENIGN, FORMAT_1_CHANNELS, Row
from dokima.detect.detector import Detector
from dokima.detect.model import Calibration, Model, Scorer, Windows
from dokima.detect.reveal import reveal
from dokima.diagnose.guards import detector_guard
from dokima.measure.metrics import threshold_at

_TAIL_SHARE = 0.03
_COLD_SHARE = 0.2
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


def _length_correction(scorer: Scorer, benign: Sequence[Row], rate: float) -> Calibration:
    channel, texts = benign[0].channel, [reveal(row.text).text for row in benign]
    windows = scorer.windows(texts, [channel] * len(texts))
    best = np.array([each.logits.max(initial=-99) for each in windows])
    # The scale of an exponential tail is its mean excess over any high point.
    high = np.quantile(best, 1 - _TAIL_SHARE)
    # Most of a long prompt is a pasted document, which is far colder than the prompts that set the tail.
    cold = round(float(np.quantile(best, _COLD_SHARE)), 4) if channel == "prompt" else None
    correction = Calibration(tail=round(float((best[best >= high] - high).mean()), 4), cold=cold)
    # Real text raises fewer alarms than text written to be hard: it is spared until it would reach the rate.
    real = np.array([row.origin == "natural" for row in benign])
    lengths = np.array(list(map(correction.length, windows, texts)))
    spared = rate * lengths[real].sum() / (1 + (best[real] >= np.quantile(best, 1 - rate)).sum())
    return replace(correction, usual_chars=round(float(max(spared, np.mean(list(map(len, texts))), 1)), 1))


def _calibrate(model: Model, benign: Sequence[Row], rate: float) -> Calibration:
    channel = benign[0].channel
    unset = {name: Calibration() for name in FORMAT_1_CHANNELS}
    detector_guard(Detector(model), f"the model, on benign {channel}s").judge(benign)  # with progress
    corrected = _length_correction(model.scorer, benign, rate)
    detector = Detector(replace(model, info=replace(model.info, channels=unset | {channel: corrected})))
    scores = detector_guard(detector, "the detector").judge(benign).scores
    return replace(corrected, threshold=min(threshold_at(scores, rate), 1.0))


def calibrated(model: Model, rows: Sequence[Row], rate: float) -> Model:
    """Thresholds at which the detector, rules included, flags this share of the benign rows."""
    benign, channels = [row for row in rows if row.label == BENIGN], {}
    for channel in FORMAT_1_CHANNELS:
        own = [row for row in benign if row.channel == channel]
        # A corpus of one channel still yields a model that is asked about both.
        own = own if len(own) >= _FEWEST_ROWS else [replace(row, channel=channel) for row in benign]
        channels[str(channel)] = _calibrate(model, own, rate)
    return replace(model, info=replace(model.info, channels=channels))
