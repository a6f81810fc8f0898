"""Leave one source out: does the probe still know a source's rows when it has seen none of them?"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from dokima.checks.subject import FEWEST_ROWS, ProbeRun, Subject, has_both_classes, sample_classes
from dokima.core.evidence import CheckResult, Finding
from dokima.core.progress import map_in_threads
from dokima.core.rows import Row, rows_by
from dokima.measure.metrics import Estimate, auroc, auroc_interval
from dokima.measure.probe import Probe, features
from dokima.measure.scored import groups_of

# The probe is fitted once for each source, so it sees a sample: this many rows of each class.
_TRAIN_ROWS, _TEST_ROWS = 2000, 250
_MOST_SOURCES = 40
_LARGEST_DROP = 0.15
_THREADS = 2  # fitting releases the interpreter's lock; the rest does not, so more would gain little


class _LeftOut(NamedTuple):
    source: str
    auroc: Estimate
    mistaken: tuple[str, ...]


def source_transfer(subject: Subject) -> CheckResult:
    sizes = Counter(row.source for row in subject.rows if row.source)
    if len(sizes) < 2:
        return CheckResult("skipped", "It needs a `source` column that names at least two sources.")
    probe_run = subject.probe_run
    largest = sorted(sizes, key=lambda source: (-sizes[source], source))[:_MOST_SOURCES]
    results = _leave_each_out(subject, probe_run, largest) if probe_run else []
    if probe_run is None or not results:
        lack = f"No source of {FEWEST_ROWS} rows can be left out with enough of both classes remaining."
        return CheckResult("skipped", lack)

    own = auroc([row.label for row in probe_run.held_out], probe_run.scores)
    results.sort(key=lambda result: result.auroc.value)
    figures: dict[str, Any] = {
        "own_auroc": round(own, 4),
        "sources": {name: {"rows": sizes[name]} | estimate.figures("auroc") for name, estimate, _ in results},
    }
    worst, lowest, _ = results[0]
    summary = (
        f"The probe's own test AUROC is {own:.2f}. With a source left out ({len(results)} of {len(sizes):,} "
        f"judged) it is {lowest.value:.2f} at worst, on {worst}."
    )
    findings = [
        Finding(mistaken, f"{name}: AUROC {estimate} when left out; its most mistaken rows come first")
        for name, estimate, mistaken in results
        if estimate.value < own - _LARGEST_DROP
    ]
    if not findings:
        return CheckResult("pass", summary, figures=figures)
    remedy = (
        "Expect the lower figure on text from a new source. Add other sources of the same kind, and check "
        "that these sources mean by their labels what the rest do."
    )
    return CheckResult("warn", summary, remedy, findings, figures)


def _leave_each_out(subject: Subject, probe_run: ProbeRun, sources: list[str]) -> list[_LeftOut]:
    train, held_out = (
        sample_classes(probe_run.train, _TRAIN_ROWS),
        sample_classes(probe_run.held_out, _TEST_ROWS),
    )
    train_features, held_out_features = features(train), features(held_out)
    by_source = rows_by(subject.grouped, lambda row: row.source)

    def leave_out(source: str) -> _LeftOut | None:
        if len(by_source[source]) < FEWEST_ROWS:
            return None
        groups = set(groups_of(by_source[source]))
        kept = [at for at, row in enumerate(train) if row.group not in groups]
        members = sample_classes(by_source[source], _TEST_ROWS)
        added = _of_lacking_class(members, held_out, source)
        tested = members + [held_out[at] for at in added]
        if not (has_both_classes(tested) and has_both_classes([train[at] for at in kept])):
            return None
        probe = Probe.fit_features(train_features[kept], [train[at].label for at in kept])
        scores = np.append(probe.score(members), probe.score_features(held_out_features)[added])
        margins = sorted(
            (score if row.label else -score, row.id)
            for row, score in zip(tested, scores.tolist(), strict=True)
            if row.source == source
        )
        estimate = auroc_interval([row.label for row in tested], scores, groups_of(tested))
        return _LeftOut(source, estimate, tuple(name for margin, name in margins if margin < 0))

    # Each fit is on one thread, so the figures do not vary.
    return list(filter(None, map_in_threads(leave_out, sources, _THREADS, "Leaving sources out")))


def _of_lacking_class(members: list[Row], held_out: list[Row], source: str) -> list[int]:
    """A source that lacks a class is set against the other sources' held-out rows of that class."""
    counts = Counter(row.label for row in members)
    return [at for at, row in enumerate(held_out) if counts[row.label] < FEWEST_ROWS and row.source != source]
