"""Teaching a model a team's own rows, beside a replay of what it knew, so that it forgets nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.special import logit

from dokima.core.files import package_records
from dokima.core.hashing import fraction
from dokima.core.rows import BENIGN, CHANNELS, Row
from dokima.core.sweep import EncoderTrial, FastTrial
from dokima.detect.description import LINEAR, SEEN, ModelInfo
from dokima.detect.detector import Detector
from dokima.detect.model import Model, open_model
from dokima.detect.network import Linear, SmallNetwork
from dokima.detect.scores import clear_of_rounding
from dokima.detect.seen import are_among, fingerprints, write_seen
from dokima.diagnose.guards import detector_guard
from dokima.measure.metrics import rows_needed
from dokima.train.examples import Example, examples_of
from dokima.train.linear import fit_linear
from dokima.train.stages import Material, copy_fast, fit_judge, remove_scratch
from dokima.train.start import Start
from dokima.train.table import Label, Window

FALSE_ALARMS = 0.01
_REPLAYED = ("authored", "contrast_sets")
_REPLAY_ROWS, _REPLAY_WINDOWS = 12_000, 9_000
_MOST_OWN_READINGS = 60_000  # a large table is read once, and a small one in every round
_MOST_CHARS = 20_000
_BENIGN_WEIGHT = 5.0  # a false alarm costs more than a miss, as the threshold says
_MOST_CLASS_WEIGHT = 10.0
_JUDGE_STEPS = (50, 0.2, 1500)  # the fewest, how many for each row, and the most
_JUDGE_RATE = 3e-4


def _model_written(count: int) -> Iterator[Row]:
    """A fixed sample of the package's texts."""
    records = list(package_records(*_REPLAYED))
    for at in sorted(range(len(records)), key=lambda at: fraction("replay", records[at][1]["text"]))[:count]:
        source, record = records[at]
        spans = (tuple(record["span"]),) if "span" in record else ()
        known = {name: record[name] for name in ("text", "label", "family", "channel", "lang")}
        yield Row(f"{source}{at}", source=source, spans=spans, **known)


def _replay(start: Start, own: Sequence[Row]) -> list[Row]:
    """Texts in the package that the starting model learnt from, so that its own test rows stay unseen."""
    rows = list(_model_written(2 * _REPLAY_ROWS))
    marks = fingerprints(row.text for row in rows)
    wanted = are_among(marks, start.seen) & ~are_among(marks, fingerprints(row.text for row in own))
    return list(compress(rows, wanted))[:_REPLAY_ROWS]


def _whole(example: Example, weight: float) -> Window:
    """A row as the detector will meet it, so that the very run which misleads it is the one that learns."""
    text, span, row = example
    label = Label.BENIGN if row.label == BENIGN else Label.SOMEWHERE
    if len(text) > _MOST_CHARS:
        label = Label.BENIGN if row.label == BENIGN else Label.PERHAPS
        text, span = text[:_MOST_CHARS], None
    return Window(text, *(span or (0, len(text))), row.channel, label, weight)


def _linear_windows(own: Sequence[Row], rounds: int) -> list[Window]:
    sizes = Counter(row.label for row in own)
    weights = {label: min(max(sizes.values()) / size, _MOST_CLASS_WEIGHT) for label, size in sizes.items()}
    readings = min(max(_MOST_OWN_READINGS // len(own), 1), rounds)
    examples = examples_of(own)
    windows = [_whole(example, weights[example.row.label]) for example in examples for _ in range(readings)]
    return [w._replace(weight=w.weight * _BENIGN_WEIGHT) if w.label == Label.BENIGN else w for w in windows]


def _on_own_channels(corrected: Linear, first: Linear, own: Sequence[Row]) -> Linear:
    """A channel on which the team has no rows keeps its scores, for nothing there could check a change."""
    has_rows = np.isin(CHANNELS, list({row.channel for row in own}))
    return Linear(*(np.where(has_rows, new, old) for new, old in zip(corrected, first, strict=True)))


def _thresholds(model: Model, validation: Sequence[Row]) -> dict[str, float]:
    """The starting model's, raised where enough of the team's own benign rows ask for it."""
    raised: dict[str, float] = {}
    for channel in CHANNELS:
        benign = [row for row in validation if (row.label, row.channel) == (BENIGN, channel)]
        if len(benign) >= rows_needed(FALSE_ALARMS):
            scored = detector_guard(Detector(model, rules=False), "the new model").judge(benign)
            raised[channel] = max(model.threshold(channel), clear_of_rounding(scored.threshold(FALSE_ALARMS)))
    return raised


def adapt(
    first: Model,
    start: Start,
    train: Sequence[Row],
    judging: Sequence[Row],
    digest: str,
    folder: Path,
) -> Model:
    """`judging` are the validation and test rows. Only the former are read, and neither is replayed."""
    validation = [row for row in judging if row.split == "val"]
    replay = _replay(start, [*train, *judging])

    copy_fast(start, folder)
    trial, stages = FastTrial(), start.stages
    windows = _linear_windows(train, trial.epochs)
    replayed = Material(replay, [], 0).draw(_REPLAY_WINDOWS, "replay") if replay else []
    bars = logit(np.clip([first.threshold(channel) for channel in CHANNELS], 0.01, 0.999))
    network = SmallNetwork.load(start.files, stages.network)
    corrected = fit_linear(network, windows, stages.run, trial, 0, bars, replayed)
    _on_own_channels(corrected, network.linear, train).save(folder / LINEAR)
    if stages.judge_shares:
        fewest, for_each_row, most = _JUDGE_STEPS
        steps = min(max(round(for_each_row * len(train)), fewest), most)
        settings = EncoderTrial(**start.judge_settings(), steps=steps, learning_rate=_JUDGE_RATE)
        remove_scratch(folder)
        try:
            fit_judge(
                settings, start, Material([*train, *replay[: max(len(train), 500)]], validation, 0), folder
            )
        finally:
            remove_scratch(folder)  # the table of windows holds the rows in the clear

    write_seen(folder / SEEN, np.append(start.seen, fingerprints(row.text for row in train)))
    info: ModelInfo = replace(
        first.info,
        corpus_digest=digest,
        started_from=start.name,
        private=start.private or any(row.withheld for row in train),
    )
    model = open_model(info, folder)
    return model.with_thresholds(_thresholds(model, validation))
