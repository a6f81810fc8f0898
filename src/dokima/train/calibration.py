"""From stages to a model: which windows are hot, the correction for length, and each channel's threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dokima.core.batches import batches_of
from dokima.core.progress import track
from dokima.core.rows import BENIGN, CHANNELS, Channel, Row, rows_by
from dokima.detect.cascade import Cascade
from dokima.detect.detector import Detector
from dokima.detect.model import Model
from dokima.detect.reveal import reveal
from dokima.detect.scores import Calibration, Scorer, WindowLogits, clear_of_rounding
from dokima.diagnose.guards import detector_guard
from dokima.measure.metrics import Floats, rows_needed

UNCORRECTED_CHARS = 20_000
"""Up to this length a text is held to the same bar as a sentence, so padding cannot hide an attack."""
HARD_TEXT_ALLOWANCE = 2.5
"""With the texts that were written to be hard, false alarms may be this many times the rate on real text."""
FAMILY_ALLOWANCE = 3.0
"""And within any one family, such as role-play, this many times."""
_TAIL_SHARE = 0.03
_FEWEST_ROWS = 20
_FEWEST_FAMILY_ALARMS = 5  # among many small families, one is always unlucky
_BATCH_CHARS = 100_000


@dataclass(frozen=True)
class Remembering:
    """Calibrating, choosing and the gates read the same rows, and a judge is slow."""

    scorer: Scorer
    seen: dict[tuple[str, str], WindowLogits] = field(default_factory=dict)

    def windows(self, texts: Sequence[str], channels: Sequence[str]) -> list[WindowLogits]:
        keys = list(zip(texts, channels, strict=True))
        if new := [key for key in dict.fromkeys(keys) if key not in self.seen]:
            found = self.scorer.windows([text for text, _ in new], [channel for _, channel in new])
            self.seen.update(zip(new, found, strict=True))
        return [self.seen[key] for key in keys]


def _benign_on(channel: Channel, rows: Sequence[Row]) -> list[Row]:
    """A corpus of one channel still yields a model that is asked about all."""
    benign = [row for row in rows if row.label == BENIGN]
    own = [row for row in benign if row.channel == channel]
    return own if len(own) >= _FEWEST_ROWS else [replace(row, channel=channel) for row in benign]


def _best_logits(scorer: Scorer, rows: Sequence[Row]) -> Floats:
    best: list[float] = []
    for batch in batches_of(track(rows, "Benign rows"), lambda row: len(row.text), _BATCH_CHARS):
        found = scorer.windows([reveal(row.text).text for row in batch], [row.channel for row in batch])
        best += (each.logits.max(initial=-99) for each in found)
    return np.array(best)


def with_hot_logits(cascade: Cascade, rows: Sequence[Row], share: float) -> Cascade:
    """So that this share of the benign rows go to the judges."""
    screen = replace(cascade, judges=())
    hot = {
        str(channel): round(float(np.quantile(_best_logits(screen, _benign_on(channel, rows)), 1 - share)), 4)
        for channel in CHANNELS
    }
    return replace(cascade, stages=replace(cascade.stages, hot=hot))


def whole_documents(passages: Sequence[Row]) -> list[Row]:
    """Passages of one document joined again, for a detector meets pages and files and not passages."""
    of_documents = (row for row in passages if row.document and row.channel != "prompt")
    by_document = rows_by(of_documents, lambda row: (row.source, row.document, row.lang))
    return [
        replace(rows[0], text="\n\n".join(row.text for row in rows)[:UNCORRECTED_CHARS])
        for rows in by_document.values()
        if len(rows) > 1
    ]


def _limits(benign: Sequence[Row], rate: float) -> list[tuple[Sequence[Row], float]]:
    """Sets of benign rows, each with the most false alarms that it may have."""
    real = [row for row in benign if row.origin == "natural"]
    if len(real) < rows_needed(rate):  # too little real text to set a threshold
        return [(benign, rate)]
    families = rows_by(benign, lambda row: row.family)
    family_rate = FAMILY_ALLOWANCE * rate
    large = [rows for rows in families.values() if len(rows) * family_rate >= _FEWEST_FAMILY_ALARMS]
    return [
        (real + whole_documents(real), rate),
        (benign, HARD_TEXT_ALLOWANCE * rate),
        *((rows, family_rate) for rows in large),
    ]


def _calibrate(model: Model, benign: Sequence[Row], rate: float) -> Calibration:
    channel, best = benign[0].channel, _best_logits(model.scorer, benign)
    # The scale of an exponential tail is its mean excess over any high point.
    high = np.quantile(best, 1 - _TAIL_SHARE)
    corrected = Calibration(
        tail=round(float((best[best >= high] - high).mean()), 4), usual_chars=UNCORRECTED_CHARS
    )
    info = replace(model.info, channels={**model.info.channels, channel: corrected})
    guard = detector_guard(Detector(replace(model, info=info)), "the detector")
    threshold = max(guard.judge(rows).threshold(most) for rows, most in _limits(benign, rate))
    return replace(corrected, threshold=clear_of_rounding(threshold))


def calibrated(model: Model, rows: Sequence[Row], rate: float) -> Model:
    """Thresholds at which the detector, rules included, flags at most this share of real benign text."""
    channels = {str(channel): _calibrate(model, _benign_on(channel, rows), rate) for channel in CHANNELS}
    return replace(model, info=replace(model.info, channels=channels))
