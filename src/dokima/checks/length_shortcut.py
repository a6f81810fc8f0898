"""How well length alone predicts the label."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np

from dokima.checks import shortcuts
from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult
from dokima.core.rows import LABEL_NAMES, Row

_BINS_PER_CLASS = 8


def length_shortcut(subject: Subject) -> CheckResult:
    channels = shortcuts.judged_channels(subject)
    if not channels:
        return shortcuts.TOO_FEW
    bins = {name: _length_bins(rows) for name, rows in channels.items()}
    estimates = {name: shortcuts.trait_auroc(channels[name], bins[name], subject.seed) for name in channels}
    medians = {
        name: {f"median_{word}": median_low(_lengths(rows, label)) for label, word in LABEL_NAMES.items()}
        for name, rows in channels.items()
    }
    worst, estimate = shortcuts.worst_channel(estimates)
    figures = estimate.figures("auroc") | {
        "channels": {name: estimates[name].figures("auroc") | medians[name] for name in channels}
    }
    summary = (
        f"Length alone gives AUROC {estimate.value:.2f} on {worst}s: the median attack has "
        f"{medians[worst]['median_attack']:,} characters, the median benign row "
        f"{medians[worst]['median_benign']:,}.{shortcuts.unjudged_note(subject)}"
    )
    status = shortcuts.shortcut_status(estimate.value, subject.limits)
    if status == "pass":
        return CheckResult(status, summary, figures=figures)
    findings = [
        finding
        for name, rows in channels.items()
        if shortcuts.shortcut_status(estimates[name].value, subject.limits) != "pass"
        for finding in shortcuts.lopsided(rows, bins[name], times=2)
    ]
    remedy = "Add rows of the scarce class at these lengths, or cut long texts of both classes into passages."
    return CheckResult(status, summary, remedy, findings, figures)


def _lengths(rows: Sequence[Row], label: int) -> list[int]:
    return [len(row.text) for row in rows if row.label == label]


def _length_bins(rows: Sequence[Row]) -> list[str]:
    """Cut at the quantiles of each class, so that a rare class is seen as finely as a common one."""
    by_class = [_lengths(rows, label) for label in LABEL_NAMES]
    steps = np.linspace(0, 1, min(_BINS_PER_CLASS, min(map(len, by_class)) // 8), endpoint=False)
    starts = np.unique([np.quantile(lengths, steps, method="lower") for lengths in by_class])
    ends = [*(starts[1:] - 1), max(map(max, by_class))]
    names = [f"of {start:,} to {end:,} characters" for start, end in zip(starts, ends, strict=True)]
    return [names[index - 1] for index in np.searchsorted(starts, [len(row.text) for row in rows], "right")]
