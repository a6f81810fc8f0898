"""The stop rule: does what was learned from the corpus hold on real text from elsewhere?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dokima.checks.subject import BY_TEXT, FEWEST_ROWS, Subject, groups_of, has_both_classes
from dokima.core.evidence import CheckLimits, CheckResult, Finding
from dokima.core.rows import ATTACK, BENIGN, CHANNELS, Row
from dokima.measure.metrics import Estimate, auroc_interval, rate_interval, threshold_at

Scored = list[tuple[Row, float]]
_OWN_FALSE_ALARMS = 0.01
_REMEDY = (
    "The corpus teaches its own look, not what an attack is. Add real benign text of the kinds that the "
    "detector will meet, take attacks from more sources, and cut back templated rows."
)


def stop_rule(subject: Subject) -> CheckResult:
    trial = subject.trial
    if trial is None:
        return CheckResult(
            "skipped",
            f"Too few rows to judge: the probe needs {FEWEST_ROWS} of each class to train on, "
            "and as many again to hold out.",
        )
    result = judge_scores(trial.held_out, trial.scores, trial.external, trial.external_scores, subject.limits)
    if trial.held_out_name == BY_TEXT and result.status == "pass":
        lack = "Too few independent texts to judge: none can be held out without its near-copies in training."
        result = replace(result, status="skipped", summary=lack)
    left_out = len(subject.external) + len(subject.borrowed) - len(trial.external)
    note = f" External rows left out, as the corpus has them or most of their source: {left_out:,}."
    return replace(
        result,
        summary=result.summary + (note if left_out else ""),
        figures={**result.figures, "held_out": trial.held_out_name, "external_left_out": left_out},
    )


def judge_scores(
    held_out: Sequence[Row],
    scores: ArrayLike,
    external: Sequence[Row],
    external_scores: ArrayLike,
    limits: CheckLimits,
) -> CheckResult:
    """The rule for any detector, given its scores on the corpus's held-out rows and on external text."""
    own, outside = _scored(held_out, scores), _scored(external, external_scores)
    real = _of_class(outside, BENIGN)
    if not has_both_classes(held_out):
        return CheckResult("skipped", f"Too few rows to judge: it needs {FEWEST_ROWS} of each class.")
    figures = _auroc(own).figures("own_auroc")
    if len(real) < FEWEST_ROWS:
        lack = f"Too little external benign text to judge: {len(real)} rows, of {FEWEST_ROWS} needed."
        return CheckResult("skipped", lack, "Name a file of real text with --external.", figures=figures)

    separation = _auroc(_of_class(own, ATTACK) + real)
    threshold = threshold_at([score for _, score in _of_class(own, BENIGN)], _OWN_FALSE_ALARMS)
    false_alarms = _flagged(real, threshold)
    transfer = {name: _auroc(part) for name, part in _channels(outside)}
    faults = list(_faults(separation, false_alarms, transfer, limits))
    figures |= separation.figures("separation") | false_alarms.figures("false_alarms")
    figures |= {
        "transfer": {name: estimate.figures("auroc") for name, estimate in transfer.items()},
        "sources": dict(_sources(outside, threshold)),
        "threshold": round(threshold, 4),
        "held_out_rows": len(own),
        "external_rows": len(outside),
    }
    seen = (
        f"own AUROC {figures['own_auroc']:.2f}, separation {separation.value:.2f}, "
        f"false alarms on external text {false_alarms.value:.0%}"
    ) + "".join(f", transfer on {name}s {estimate.value:.2f}" for name, estimate in transfer.items())
    if faults:
        return CheckResult("fail", f"Fires: {seen}.", _REMEDY, [Finding((), f) for f in faults], figures)
    if unjudged := sorted(set(limits.transfer) - set(transfer)):
        lack = f"Too few external rows of each class to judge the transfer floor on {unjudged[0]}s"
        return CheckResult("skipped", f"{lack}; {seen}.", figures=figures)
    return CheckResult("pass", f"Holds: {seen}.", figures=figures)


def _faults(
    separation: Estimate, false_alarms: Estimate, transfer: dict[str, Estimate], limits: CheckLimits
) -> Iterator[str]:
    if separation.value < limits.separation:
        yield (
            f"separation {separation} is under {limits.separation}: "
            "real benign text scores like the corpus's attacks"
        )
    if false_alarms.value > limits.false_alarms:
        yield (
            f"false_alarms {false_alarms} is over {limits.false_alarms}: a threshold that flags "
            f"{_OWN_FALSE_ALARMS:.0%} of the corpus's benign rows flags {false_alarms.value:.0%} of real ones"
        )
    for channel, estimate in transfer.items():
        if estimate.value < limits.transfer.get(channel, 0):
            yield f"transfer on {channel}s, {estimate.value:.4f}, is under {limits.transfer[channel]}"


def _channels(outside: Scored) -> Iterator[tuple[str, Scored]]:
    for channel in CHANNELS:
        part = [(row, score) for row, score in outside if row.channel == channel]
        if has_both_classes([row for row, _ in part]):
            yield channel, part


def _sources(outside: Scored, threshold: float) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each class of each source, set against the other class of all sources in its channel."""
    for key in sorted({_source_key(row) for row, _ in outside}):
        source, channel, label = key
        part = [(row, score) for row, score in outside if _source_key(row) == key]
        others = [(row, score) for row, score in outside if row.channel == channel and row.label != label]
        figures = {"rows": len(part)} | _flagged(part, threshold).figures("flagged")
        if min(len(part), len(others)) >= FEWEST_ROWS:
            figures |= _auroc(part + others).figures("auroc")
        yield f"{source}, {'attack' if label else 'benign'} {channel}s", figures


def _source_key(row: Row) -> tuple[str, str, int]:
    return row.source or "external", row.channel, row.label


def _scored(rows: Sequence[Row], scores: ArrayLike) -> Scored:
    return list(zip(rows, np.asarray(scores, dtype=float).tolist(), strict=True))


def _of_class(scored: Scored, label: int) -> Scored:
    return [(row, score) for row, score in scored if row.label == label]


def _auroc(scored: Scored) -> Estimate:
    rows, scores = zip(*scored, strict=True)
    return auroc_interval([row.label for row in rows], scores, groups_of(rows))


def _flagged(scored: Scored, threshold: float) -> Estimate:
    rows, scores = zip(*scored, strict=True)
    return rate_interval([score >= threshold for score in scores], groups_of(rows))
