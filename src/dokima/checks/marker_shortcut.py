"""Prefixes, suffixes and fixed strings that nearly decide the label, other than the attack's own wording."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dokima.checks import shortcuts
from dokima.checks.markers import Marker, markers_in
from dokima.checks.subject import Subject, sample_classes
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import ATTACK, BENIGN, LABEL_NAMES, Row
from dokima.measure.metrics import auroc
from dokima.measure.scored import groups_of

_SAMPLE_ROWS = 2000  # of each class, to nominate markers; nominees are then counted in every row
_NOMINEES = 30  # of each kind and class
_TIMES_AS_COMMON = 20  # so a marker is right 95% of the time between classes of equal size
_SIGNIFICANCE = 1e-4
_FEWEST_HOLDERS = 5
_FEWEST_GROUPS = 3  # what one cluster of near-copies shares is the business of `templates`
# The least share of a class. Greetings come from lists, so each may be rare; a bare word must be everywhere.
_LEAST_SHARE = {"prefix": 0.005, "suffix": 0.005, "tag": 0.05, "phrase": 0.1, "edge": 0.25, "word": 0.6}
_WARN_SHARE = 0.05


class _Found(NamedTuple):
    marker: Marker
    label: int
    rows: list[Row]
    others: list[Row]


def marker_shortcut(subject: Subject) -> CheckResult:
    channels = shortcuts.judged_channels(subject)
    if not channels:
        return shortcuts.TOO_FEW
    findings, aurocs = [], {}
    for channel, rows in channels.items():
        sizes = Counter(row.label for row in rows)
        found = _markers(rows, sizes)
        findings += [_finding(item, sizes) for item in found]
        votes = {(row.id, item.label) for item in found for row in item.rows + item.others}
        # 1 for a row with only attacks' markers, -1 for one with only benign rows', and otherwise 0.
        scores = [((row.id, ATTACK) in votes) - ((row.id, BENIGN) in votes) for row in rows]
        aurocs[channel] = round(auroc([row.label for row in rows], scores), 4)
    worst, note = max(aurocs.values()), shortcuts.unjudged_note(subject)
    figures = {"auroc": worst, "channels": {name: {"auroc": value} for name, value in aurocs.items()}}
    if not findings:
        summary = f"No prefix, suffix or fixed string gives the label away.{note}"
        return CheckResult("pass", summary, figures=figures)
    findings.sort(key=lambda finding: -len(finding.rows))
    return CheckResult(
        "fail" if worst > subject.limits.shortcut_fail else "warn",
        f"Markers alone give AUROC {worst:.2f}: {findings[0].detail}.{note}",
        "Strip each marker, vary it, or add it to the other class just as often.",
        findings,
        figures,
    )


def _markers(rows: Sequence[Row], sizes: Counter[int]) -> list[_Found]:
    sample = sample_classes(rows, _SAMPLE_ROWS)
    counts: dict[int, Counter[Marker]] = {label: Counter() for label in LABEL_NAMES}
    for row in sample:
        counts[row.label].update(markers_in(row.text))
    sampled = Counter(row.label for row in sample)
    found = []
    for label in LABEL_NAMES:
        nominees = [
            marker
            for marker, count in counts[label].items()
            if count >= _FEWEST_HOLDERS  # most strings occur once, and end here
            and _telling(marker, count, counts[1 - label][marker], label, sampled)
            and not marker.is_wording(label)
        ]
        nominees.sort(key=lambda marker: (-counts[label][marker], len(marker.text), marker))
        confirmed = [
            item
            for kind in _LEAST_SHARE
            for item in _confirm([m for m in nominees if m.kind == kind][:_NOMINEES], label, rows, sizes)
        ]
        if len({row.id for item in confirmed for row in item.rows}) >= _WARN_SHARE * sizes[label]:
            found += _without_echoes(confirmed)
    return found


def _telling(marker: Marker, here: int, there: int, label: int, sizes: Counter[int]) -> bool:
    if here < max(_FEWEST_HOLDERS, _LEAST_SHARE[marker.kind] * sizes[label]):
        return False
    return shortcuts.one_sided(here, there, sizes[label], sizes[1 - label], _TIMES_AS_COMMON, _SIGNIFICANCE)


def _confirm(
    nominees: list[Marker], label: int, rows: Sequence[Row], sizes: Counter[int]
) -> Iterator[_Found]:
    """The nominees that hold up on all rows. Of the many phrases of one stock passage, the first counts."""
    covered: set[str] = set()
    for marker in nominees:
        marked = marker.rows_of(rows)
        here, there = ([row for row in marked if row.label == side] for side in (label, 1 - label))
        ids = {row.id for row in here}
        if (
            _telling(marker, len(here), len(there), label, sizes)
            and len(set(groups_of(here))) >= _FEWEST_GROUPS
            and (marker.kind == "tag" or len(ids - covered) > len(ids) / 2)
        ):
            covered |= ids
            yield _Found(marker, label, here, there)


def _without_echoes(found: list[_Found]) -> list[_Found]:
    """One string can be found as a prefix, a tag and a word. Keep the first that covers its rows."""
    kept: list[_Found] = []
    for item in found:
        text = item.marker.text
        if not any(
            (text in other.marker.text or other.marker.text in text)
            and len(other.rows) >= 0.9 * len(item.rows)
            for other in kept
        ):
            kept.append(item)
    return kept


def _finding(item: _Found, sizes: Counter[int]) -> Finding:
    counts = shortcuts.counts_in_words(len(item.rows), len(item.others), item.label, sizes)
    return Finding(tuple(row.id for row in item.rows), f"{item.marker} {item.rows[0].channel}s: {counts}")
