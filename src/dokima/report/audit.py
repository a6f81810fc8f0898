"""The report of an audit or a release: one HTML page that needs nothing beside it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from dokima.checks.subject import ProbeRun, Subject
from dokima.core.evidence import Audit
from dokima.core.rows import ATTACK, BENIGN, CHANNELS, Row
from dokima.report import plots
from dokima.report.page import render


def audit_page(subject: Subject, audit: Audit, title: str) -> str:
    """It quotes only the subject's own rows, and is the same in every byte for the same audit."""
    rows = subject.rows
    quotable = {row.id: row for row in rows}
    if subject.release and "benchmark_overlap" in audit.checks:  # such rows would quote the benchmark
        for finding in audit.checks["benchmark_overlap"].findings:
            quotable.pop(finding.rows[0], None)
    stop_rule = audit.checks.get("stop_rule")
    probe_run = subject.probe_run if stop_rule else None
    figures = stop_rule.figures if stop_rule else {}
    mixes = {"Families": _mix(rows, lambda row: row.family), "Sources": _mix(rows, lambda row: row.source)}
    split_sizes = Counter(row.split for row in rows if row.split)
    return render(
        "audit.html",
        title=title,
        audit=audit,
        quotable=quotable,
        attacks=sum(row.label for row in rows),
        splits=sorted(split_sizes.items(), key=lambda split: (-split[1], split[0])),
        limits=subject.limits,
        figures=figures,
        scores=_score_ranges(probe_run, figures.get("threshold")) if probe_run else None,
        roc=plots.roc_curves(list(_curves(probe_run))) if probe_run else None,
        lengths={channel: plots.length_histogram(part) for channel, part in subject.channels.items()},
        mixes={name: mix for name, mix in mixes.items() if mix},
    )


def _mix(rows: Sequence[Row], name_of: Callable[[Row], str | None]) -> plots.Plot | None:
    if not any(map(name_of, rows)):
        return None
    return plots.mix_bars(rows, lambda row: name_of(row) or "unnamed")


def _score_ranges(run: ProbeRun, threshold: Any) -> plots.Plot:
    lines = plots.own_and_external(run.held_out, run.scores, run.external, run.external_scores)
    return plots.score_ranges(lines, threshold)


def _curves(probe_run: ProbeRun) -> Iterator[plots.Curve]:
    own = np.array([row.label for row in probe_run.held_out])
    outside = np.array([row.label for row in probe_run.external])
    yield plots.Curve("its own held-out rows", own, probe_run.scores)
    attacks, real = probe_run.scores[own == ATTACK], probe_run.external_scores[outside == BENIGN]
    labels = [ATTACK] * len(attacks) + [BENIGN] * len(real)
    yield plots.Curve("its attacks, external benign text", labels, np.append(attacks, real))
    for channel in CHANNELS:
        within = np.array([row.channel == channel for row in probe_run.external], dtype=bool)
        yield plots.Curve(f"external {channel}s", outside[within], probe_run.external_scores[within])
