"""What a detector must beat, on the same rows: its own two halves, and the n-gram probe."""

from collections.abc import Iterator, Sequence

from scipy.special import expit

from dokima.core.rows import BENIGN, CHANNELS, Row
from dokima.detect.detector import Detector
from dokima.detect.model import Model
from dokima.detect.reveal import reveal
from dokima.detect.rules import CURRENT_RULES, JsonMarks, match_rules
from dokima.diagnose.answers import Answer
from dokima.diagnose.guards import Guard, detector_guard
from dokima.measure.metrics import threshold_at
from dokima.measure.probe import Probe
from dokima.train.examples import Parts


def _ask_rules(rows: Sequence[Row]) -> Iterator[Answer]:
    for row in rows:
        revealed = reveal(row.text)
        matched = bool(match_rules(revealed.text, row.channel, CURRENT_RULES, JsonMarks(row.text, revealed)))
        yield Answer(float(matched), matched)


def _probe_guard(parts: Parts, rate: float) -> Guard:
    probe, benign = Probe.fit(parts.train), [row for row in parts.choosing if row.label == BENIGN]
    thresholds = {
        channel: threshold_at(probe.score([row for row in benign if row.channel == channel] or benign), rate)
        for channel in CHANNELS
    }

    def ask(rows: Sequence[Row]) -> Iterator[Answer]:
        for row, logit in zip(rows, probe.score(rows) if rows else (), strict=True):
            yield Answer(float(expit(logit)), bool(logit >= thresholds[row.channel]))

    return Guard("n-gram probe", ask)


def baselines(model: Model, parts: Parts, rate: float) -> list[Guard]:
    alone = detector_guard(Detector(model, rules=False), "model alone")
    return [alone, Guard("rules alone", _ask_rules), _probe_guard(parts, rate)]
