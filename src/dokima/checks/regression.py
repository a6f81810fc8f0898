"""Regression: is a detector clearly worse than an earlier one on some kind of text?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dokima.checks.subject import FEWEST_ROWS
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import ATTACK, BENIGN, CHANNELS, LABEL_NAMES, Row
from dokima.measure.metrics import auroc
from dokima.measure.paired import Significance, auroc_test, corrected_level, placements, sign_test
from dokima.measure.scored import FEWEST_GROUPS, Scored, paired

LEVEL = 0.01
"""The chance that an equally good detector fails, however many slices are looked at."""
LEAST_LOSS = {"recall": 0.03, "false_alarms": 0.01, "auroc": 0.01}
"""With enough rows any difference is beyond chance. One smaller than this is let pass."""
_TRAITS = {"family": "family", "source": "source", "language": "lang", "channel": "channel"}
_NAME_CHARS, _ROWS_NAMED = 60, 100
_REMEDY = "Keep the earlier detector, or train on more text of these kinds and compare again."
_DOUBT_REMEDY = "Compare the two on more text of these kinds, with fewer near-copies."


@dataclass(frozen=True)
class _Change:
    """One figure of one slice, for both detectors."""

    name: str
    figure: str
    before: float
    after: float
    rows: int
    test: Significance
    row_p: float
    """What `test.p` would be if near-copies counted as fresh evidence."""
    worsened: tuple[str, ...]

    @property
    def loss(self) -> float:
        return self.after - self.before if self.figure == "false_alarms" else self.before - self.after

    @property
    def detail(self) -> str:
        words = {"recall": "recall falls", "false_alarms": "false alarms rise", "auroc": "AUROC falls"}
        form = ".3f" if self.figure == "auroc" else ".1%"
        span = f"from {self.before:{form}} to {self.after:{form}}"
        return f"{self.name}: {words[self.figure]} {span} on {self.rows:,} rows"

    def to_json(self) -> dict[str, Any]:
        values = {"before": round(self.before, 4), "after": round(self.after, 4)}
        return {"name": self.name, "figure": self.figure, "rows": self.rows, **values}


def regression(
    before: Scored,
    after: Scored,
    external: tuple[Scored, Scored] | None = None,
    earlier: str = "the first detector",
) -> CheckResult:
    """It compares the rows that both scored. `external` is the same pair on external text.

    The result quotes no text, and names no external row.
    """
    own, outside = paired(before, after), paired(*(external or (before[:0], after[:0])))
    changes = list(_changes(*own))
    changes += [replace(each, name=f"external {each.name}", worsened=()) for each in _changes(*outside)]
    figures: dict[str, Any] = {"rows": len(own[0]), "external_rows": len(outside[0]), "slices": len(changes)}
    if max(len(own[0]), len(outside[0])) < FEWEST_ROWS or not changes:
        lack = f"It needs {FEWEST_ROWS} rows that both detectors scored, with thresholds or of both classes."
        return CheckResult("skipped", lack, figures=figures)

    level = corrected_level([each.test for each in changes], LEVEL)
    worse = [each for each in changes if round(each.loss, 9) >= LEAST_LOSS[each.figure]]
    worse.sort(key=lambda each: -each.loss)
    clear = [each for each in worse if each.test.p <= level]
    doubtful = [each for each in worse if each.test.p > level and each.row_p <= level]
    figures["worse"] = [each.to_json() for each in clear]
    findings = [Finding(each.worsened, each.detail) for each in clear]
    findings += [Finding(each.worsened, f"{each.detail}, in too few groups to be sure") for each in doubtful]
    if clear:
        more = f"; and {len(clear) - 1:,} more" if len(clear) > 1 else ""
        summary = f"Clearly worse than {earlier}. {_sentence(clear[0].detail + more)}"
        return CheckResult("fail", summary, _REMEDY, findings, figures)
    if doubtful:
        summary = f"Perhaps worse than {earlier}. {_sentence(findings[0].detail)}"
        return CheckResult("warn", summary, _DOUBT_REMEDY, findings, figures)
    summary = f"No family, source, language or channel is clearly worse than with {earlier}."
    return CheckResult("pass", summary, figures=figures)


def _changes(before: Scored, after: Scored) -> Iterator[_Change]:
    """Each slice at the detectors' own thresholds or, without those, by rank. Then each channel's AUROC."""
    for name, label, members in _slices(before.rows):
        if before.has_threshold and after.has_threshold:
            yield _verdict_change(name, label, before[members], after[members])
        elif others := np.flatnonzero(before.is_attack != (label == ATTACK)).tolist():
            yield _rank_change(name, before[members + others], after[members + others], len(members))
    for channel in CHANNELS:
        first, second = before.on(channel), after.on(channel)
        if first.is_attack.any() and not first.is_attack.all():
            yield _rank_change(f"channel {channel}", first, second, len(first))


def _slices(rows: Sequence[Row]) -> list[tuple[str, int, list[int]]]:
    """The positions of each class's rows, by trait and as a whole. The same rows are never listed twice."""
    members: dict[tuple[str, str, int], list[int]] = defaultdict(list)
    for trait, attribute in _TRAITS.items():
        for at, row in enumerate(rows):
            if value := getattr(row, attribute):
                members[trait, value, row.label].append(at)
    for at, row in enumerate(rows):
        members["all", "text", row.label].append(at)
    distinct: dict[tuple[int, ...], tuple[str, int, list[int]]] = {}
    for (trait, value, label), found in members.items():
        if len(found) >= FEWEST_GROUPS:
            name = f"{trait} {value[:_NAME_CHARS]} ({LABEL_NAMES[label]})"
            distinct.setdefault(tuple(found), (name, label, found))
    return list(distinct.values())


def _verdict_change(name: str, label: int, before: Scored, after: Scored) -> _Change:
    newly_blocked = after.blocked.astype(int) - before.blocked
    losses = newly_blocked if label == BENIGN else -newly_blocked
    return _Change(
        name,
        "false_alarms" if label == BENIGN else "recall",
        float(before.blocked.mean()),
        float(after.blocked.mean()),
        len(before),
        sign_test(losses, before.groups),
        sign_test(losses, [row.id for row in before.rows]).p,
        tuple(row.id for row in before[losses > 0].rows[:_ROWS_NAMED]),
    )


def _rank_change(name: str, before: Scored, after: Scored, size: int) -> _Change:
    """The first `size` rows are the slice, and the rest are what it is ranked against."""
    first, second = (auroc(each.is_attack, each.scores) for each in (before, after))
    losses = (placements(before) - placements(after))[:size]
    most_fallen = np.argsort(-losses, kind="stable")[:_ROWS_NAMED]
    worsened = tuple(before.rows[at].id for at in most_fallen if losses[at] > 0)
    test = auroc_test(before, after)
    return _Change(name, "auroc", first, second, size, test, test.p, worsened)


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
