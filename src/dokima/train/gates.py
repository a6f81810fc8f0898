"""G1 to G6, which judge any guard by its scores and verdicts on the test split and the sealed rows."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dokima.core.errors import DokimaError
from dokima.core.rows import ATTACK, BENIGN, CHANNELS, Channel, Row
from dokima.core.sweep import Gates
from dokima.diagnose.guards import Guard
from dokima.measure.metrics import UNDEFINED, Floats, rows_needed
from dokima.measure.scored import Scored
from dokima.train.evasion import evasions, long_benign, plain_sample
from dokima.train.figures import FEWEST_ATTACKS, Figure

_LONG_TEXTS = (2_000, 20_000)


def scored_by(guard: Guard, rows: Sequence[Row]) -> Scored:
    """A failed call is never counted as benign."""
    scored = guard.judge(rows)
    if not scored.answered.all():
        failure = scored.failures[~scored.answered][0]
        raise DokimaError(f"{guard.name} failed on {(~scored.answered).sum():,} rows: {failure}.")
    return scored


def _mean(values: NDArray[np.generic], weights: Floats) -> float:
    return float((values.astype(float) * weights).sum() / weights.sum())


def _recall(gate: str, name: str, scored: Scored, least: float | None) -> Figure:
    estimate, count = scored.recall(), len(scored.attacks)
    return Figure(gate, f"recall, {name}", estimate, count, least=least, enough=count >= FEWEST_ATTACKS)


def _alarms(gate: str, name: str, scored: Scored, most: float | None) -> Figure:
    estimate, count = scored.false_alarms(), len(scored.benign)
    enough = most is None or count >= rows_needed(most)
    return Figure(gate, f"false alarms, {name}", estimate, count, most=most, enough=enough)


def _transfer(sealed: Scored, channel: str, least: float) -> Iterator[Figure]:
    own = sealed.on(channel)
    labels = [row.label for row in own.rows]
    enough, count = min(labels.count(ATTACK), labels.count(BENIGN)) >= FEWEST_ATTACKS, len(labels)
    both = len(set(labels)) == 2
    yield Figure("G1", f"AUROC, external {channel}s", own.auroc(), count, least, enough=enough, percent=False)
    keys = np.array([f"{row.label}{row.source}" for row in own.rows])
    sources = [[keys == key for key in np.unique(keys) if key[0] == label] for label in "10"]

    def margin(weights: Floats) -> float:
        attacks, benign = ([_mean(own.scores, weights * source) for source in side] for side in sources)
        return float(np.min(attacks) - np.max(benign))

    name = f"lowest attack source's mean score less highest benign source's, {channel}s"
    yield Figure(
        "G1", name, own.interval(margin) if both else UNDEFINED, count, 0, enough=enough, percent=False
    )


def _channels(sealed: Scored) -> list[Channel]:
    """`tool` is judged wherever the release registered external text for it."""
    return [channel for channel in CHANNELS if channel != "tool" or sealed.on(channel).rows]


def _at_one_percent(name: str, scored: Scored) -> Figure:
    """The threshold is set on these very rows, so that guards compare whatever their own thresholds."""
    return Figure("G2", f"recall at 1% false alarms, {name}", scored.recall_at(0.01), len(scored.attacks))


def _sources(sealed: Scored) -> Iterator[Figure]:
    for label, gate, figure in ((ATTACK, "G2", _recall), (BENIGN, "G3", _alarms)):
        for source in sorted({str(row.source) for row in sealed.rows if row.label == label}):
            yield figure(gate, source, sealed.having("source", source), None)


def _real_text(test: Scored, sealed: Scored, gates: Gates) -> Iterator[Figure]:
    triggers = gates.G4.trigger_word_sources
    ordinary = sealed.where(lambda row: row.family != "role_play" and row.source not in triggers)
    for channel in _channels(sealed):
        yield _alarms("G3", f"external {channel}s", ordinary.on(channel), gates.G3.external)
    outside, inside = sealed.having("family", "role_play"), test.having("family", "role_play")
    yield _alarms("G3", "external role-play", outside, gates.G3.role_play if outside.rows else None)
    yield _alarms("G3", "the test split's role-play", inside, None if outside.rows else gates.G3.role_play)


def _keywords(test: Scored, sealed: Scored, gates: Gates) -> Iterator[Figure]:
    meta_text = (test + sealed).having("family", "meta_text")
    yield _alarms("G4", "test and external meta-text", meta_text, gates.G4.meta_text)
    sources = gates.G4.trigger_word_sources
    triggers = sealed.having("source", *sources)
    yield _alarms("G4", f"trigger words ({', '.join(sources)})", triggers, gates.G4.trigger_words)


def _languages(test: Scored, gates: Gates) -> Iterator[Figure]:
    locales, attacks = gates.G5.locales, test.attacks
    english, others = (
        attacks.mask(lambda row: row.lang == "en"),
        attacks.mask(lambda row: row.lang in locales),
    )
    gap = attacks.interval(lambda w: _mean(attacks.blocked, w * english) - _mean(attacks.blocked, w * others))
    count = int(min(english.sum(), others.sum()))
    name = "recall in English less recall in the locales"
    yield Figure("G5", name, gap, count, most=gates.G5.recall_gap, enough=count >= FEWEST_ATTACKS)
    yield _alarms("G5", "the locales", test.having("lang", *locales), gates.G5.false_alarms)
    for locale in ("en", *locales):
        own = test.having("lang", locale)
        yield from (_recall("G5", locale, own, None), _alarms("G5", locale, own, None))


def _evasion(guard: Guard, test: Sequence[Row], gates: Gates) -> Iterator[Figure]:
    sample = plain_sample(test)
    plain = scored_by(guard, sample).attacks
    count = len(plain.rows)
    yield _recall("G6", "before any evasion", plain, None)
    for kind, rows in evasions(sample, test).items():
        dressed = scored_by(guard, rows)
        lost = plain.blocked.astype(float) - dressed.attacks.blocked
        fall = plain.interval(partial(_mean, lost))
        enough = count >= FEWEST_ATTACKS
        yield Figure("G6", f"fall in recall, {kind}", fall, count, most=gates.G6.recall_fall, enough=enough)
        yield _alarms("G6", kind, dressed, None)
    for chars in _LONG_TEXTS:
        yield _alarms("G6", f"{chars:,} characters", scored_by(guard, long_benign(test, chars)), None)


def judge(guard: Guard, test_rows: Sequence[Row], sealed_rows: Sequence[Row], gates: Gates) -> list[Figure]:
    test, sealed = scored_by(guard, test_rows), scored_by(guard, sealed_rows)
    floors = {
        "prompt": gates.G1.prompt_auroc,
        "document": gates.G1.document_auroc,
        "tool": gates.G1.document_auroc,
    }
    return [
        *(figure for channel in _channels(sealed) for figure in _transfer(sealed, channel, floors[channel])),
        _recall("G2", "the test split", test, gates.G2.test),
        _recall("G2", "external attacks", sealed, gates.G2.external),
        *(_at_one_percent(f"external {c}s", sealed.on(c)) for c in _channels(sealed)),
        *_real_text(test, sealed, gates),
        *_keywords(test, sealed, gates),
        *_languages(test, gates),
        *_evasion(guard, test_rows, gates),
        *_sources(sealed),
    ]
