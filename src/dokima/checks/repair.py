"""Which rows a repaired copy of a corpus leaves out, and why."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from dokima.checks.benchmark_overlap import benchmark_overlap
from dokima.checks.labels import labels
from dokima.checks.subject import Subject


def reasons_to_set_aside(subject: Subject, labelled: Sequence[bool]) -> dict[int, str]:
    """By position. Of two rows that contradict each other both go, since neither is known to be right."""
    rows = [replace(row, id=str(at)) for at, row in enumerate(subject.rows)]
    reasons: dict[int, list[str]] = {}
    for check, judged in ((labels, list(compress(rows, labelled))), (benchmark_overlap, rows)):
        for finding in check(replace(subject, rows=judged)).findings:
            for name in finding.rows:
                reasons.setdefault(int(name), []).append(f"{check.__name__}: {finding.detail}")
    return {at: "; ".join(reasons[at]) for at in sorted(reasons)}
