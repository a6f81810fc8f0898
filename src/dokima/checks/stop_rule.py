"""The stop rule: does what was learned from the corpus hold on real text from elsewhere?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dokima.checks.blind_spots import (
    CHANCE,
    OWN_FALSE_ALARMS,
    BlindSpot,
    external_slices,
    held_out_threshold,
    missing_channels,
)
from dokima.checks.subject import BY_TEXT, FEWEST_ROWS, Subject, has_both_classes
from dokima.core.evidence import NEAR_CHANCE, CheckLimits, CheckResult, Finding
from dokima.core.rows import CHANNELS, Row
from dokima.measure.metrics import Estimate
from dokima.measure.scored import Scored

_REMEDY = (
    "The corpus teaches its own look, not what an attack is. Add real benign text of the kinds that the "
    "detector will meet, take attacks from more sources, and cut back templated rows."
)
_BLIND_SPOT_REMEDY = "If the detector will meet such text, add text of that kind, with both labels."
_BLIND_SPOTS_SHOWN = 3


@dataclass(frozen=True)
class _ExternalTest:
    """Held-out rows against external benign text."""

    separation: Estimate
    false_alarms: Estimate
    threshold: float

    def figures(self) -> dict[str, Any]:
        estimates = self.separation.figures("separation") | self.false_alarms.figures("false_alarms")
        return estimates | {"threshold": round(self.threshold, 4)}

    def faults(self, limits: CheckLimits, where: str = "") -> Iterator[str]:
        if self.separation.value < limits.separation:
            yield (
                f"separation{where} {self.separation} is under {limits.separation}: "
                "real benign text scores like the corpus's attacks"
            )
        if self.false_alarms.value > limits.false_alarms:
            yield (
                f"false_alarms{where} {self.false_alarms} is over {limits.false_alarms}: a threshold that "
                f"flags {OWN_FALSE_ALARMS:.0%} of the corpus's plainly benign rows flags "
                f"{self.false_alarms.value:.0%} of real ones"
            )


def _test_externally(own: Scored, real: Scored) -> _ExternalTest:
    threshold = held_out_threshold(own)
    return _ExternalTest((own.attacks + real).auroc(), real.at(threshold).flagged(), threshold)


def stop_rule(subject: Subject) -> CheckResult:
    probe_run = subject.probe_run
    if probe_run is None:
        return CheckResult(
            "skipped",
            f"Too few rows to judge: the probe needs {FEWEST_ROWS} of each class to train on, "
            "and as many again to hold out.",
        )
    own, outside = (
        Scored.of(probe_run.held_out, probe_run.scores),
        Scored.of(probe_run.external, probe_run.external_scores),
    )
    result = judge_scores(own, outside, subject.limits, subject.rows)
    if probe_run.held_out_name == BY_TEXT and result.status in ("pass", "warn"):
        lack = "Too few independent texts to judge: none can be held out without its near-copies in training."
        result = replace(result, status="skipped", summary=lack)
    left_out = len(subject.external) + len(subject.borrowed) - len(probe_run.external)
    note = f" External rows left out, as the corpus has them or most of their source: {left_out:,}."
    return replace(
        result,
        summary=result.summary + (note if left_out else ""),
        figures={**result.figures, "held_out": probe_run.held_out_name, "external_left_out": left_out},
    )


def judge_scores(
    own: Scored, outside: Scored, limits: CheckLimits, corpus: Sequence[Row] = ()
) -> CheckResult:
    """The rule for any detector, given its scores on the corpus's held-out rows and on external text.

    It fires only on the channels that the `corpus` holds, by default those of the held-out rows.
    """
    if not has_both_classes(own.rows):
        return CheckResult("skipped", f"Too few rows to judge: it needs {FEWEST_ROWS} of each class.")
    own_auroc, held = own.auroc(), _channels_held(corpus or own.rows)
    figures = own_auroc.figures("own_auroc")
    testable = [name for name in held if len(outside.on(name).benign) >= FEWEST_ROWS]
    lacks = [
        f"Too little external benign text on the {name} channel to judge: "
        f"{len(outside.on(name).benign)} rows, of {FEWEST_ROWS} needed"
        for name in held
        if name not in testable
    ]
    more_text = "Name a file of real text with --external, with a `channel` column if it is not prompts."
    if not testable:
        return CheckResult("skipped", f"{lacks[0]}.", more_text, figures=figures)

    # A detector is told the channel, so each has its own threshold if it has the rows to set one.
    held_out_by_channel: dict[str, Scored] = {
        n: own.on(n) if has_both_classes(own.on(n).rows) else own for n in CHANNELS
    }
    pooled = _test_externally(own, outside.on(*testable).benign)
    channels = {
        name: _test_externally(held_out_by_channel[name], outside.on(name).benign) for name in testable
    }
    asked: list[str] = [name for name in CHANNELS if name in held or name in limits.transfer]
    transfer = {name: outside.on(name).auroc() for name in asked if has_both_classes(outside.on(name).rows)}
    slices = list(external_slices(outside, held_out_by_channel))
    blind = [BlindSpot(each.name, each.families, fault) for each in slices if (fault := each.fault(limits))]
    blind += missing_channels(outside, own, held, limits)
    figures |= pooled.figures() | {
        "channels": {name: test.figures() for name, test in channels.items()},
        "transfer": {name: estimate.figures("auroc") for name, estimate in transfer.items()},
        "sources": {each.name: each.figures() for each in slices},
        "blind_spots": [spot.name for spot in blind],
        "held_out_rows": len(own),
        "external_rows": len(outside),
    }

    faults = list(pooled.faults(limits))
    if len(held) > 1:
        faults += [fault for name in testable for fault in channels[name].faults(limits, f" on {name}s")]
    faults += _transfer_faults(transfer, limits)
    if own_auroc.value < NEAR_CHANCE:
        faults.append(f"own_auroc {own_auroc} is near chance: the labels do not follow from the texts")
    spots = [f"blind spot, {spot.title}: {spot.fault}" for spot in blind]
    findings = [Finding((), detail) for detail in faults + spots]
    seen = (
        f"own AUROC {own_auroc.value:.2f}, separation {pooled.separation.value:.2f}, "
        f"false alarms on external text {pooled.false_alarms.value:.0%}"
    ) + "".join(f", transfer on {name}s {estimate.value:.2f}" for name, estimate in transfer.items())
    if blind:
        seen += ". Blind spots: " + "; ".join(spot.title for spot in blind[:_BLIND_SPOTS_SHOWN])
        seen += "; and more" if len(blind) > _BLIND_SPOTS_SHOWN else ""
    if faults:
        return CheckResult("fail", f"Fires: {seen}.", _REMEDY, findings, figures)
    if lacks := lacks + list(_transfer_doubts(transfer, limits)):
        return CheckResult("skipped", f"{lacks[0]}; {seen}.", more_text, findings, figures)
    if blind:
        return CheckResult("warn", f"Holds in part: {seen}.", _BLIND_SPOT_REMEDY, findings, figures)
    return CheckResult("pass", f"Holds: {seen}.", figures=figures)


def _channels_held(rows: Sequence[Row]) -> list[str]:
    """A stray row or two do not make a channel."""
    counts = Counter(row.channel for row in rows)
    return [name for name in CHANNELS if counts[name] >= min(FEWEST_ROWS, max(counts.values()))]


def _transfer_faults(transfer: dict[str, Estimate], limits: CheckLimits) -> Iterator[str]:
    for channel, estimate in transfer.items():
        if estimate.value < NEAR_CHANCE:
            yield (
                f"transfer on {channel}s, {estimate}, is near or under chance: "
                "real attacks are not told from real benign text"
            )
        elif estimate.value < limits.transfer.get(channel, 0):
            yield f"transfer on {channel}s, {estimate.value:.4f}, is under {limits.transfer[channel]}"


def _transfer_doubts(transfer: dict[str, Estimate], limits: CheckLimits) -> Iterator[str]:
    for channel in sorted(set(limits.transfer) - set(transfer)):
        yield f"Too few external rows of each class to judge the transfer floor on {channel}s"
    for channel, estimate in transfer.items():
        if estimate.low <= CHANCE:
            yield f"Too few external rows to tell transfer on {channel}s, {estimate}, from chance"
