"""What a detector must beat, on the same rows: its own two halves, and the n-gram probe."""

from collections.abc import Iterator, Sequence
from functools import partial

from scipy.special import expit

from dokima.core.rows import BENIGN, CHANNELS, Row
from dokima.detect.detector import Detector
from dokima.detect.model import Model
from dokima.diagnose.answers import Answer
from dokima.diagnose.guards import Guard, detector_guard
from dokima.measure.metrics import threshold_at
from dokima.measure.probe import Probe
from dokima.train.examples import Parts


def _ask_rules(model: Model, rows: Sequence[Row]) -> Iterator[Answer]:
    for row in rows:
        matched = bool(model.rule_hits(row.text, row.channel, model.reveal(row.text)))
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
    return [alone, Guard("rules alone", partial(_ask_rules, model)), _probe_guard(parts, rate)]
