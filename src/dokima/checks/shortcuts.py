"""What the shortcut checks share: how well one trait of a text, seen alone, predicts its label."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import bdtrc

from dokima.checks.subject import FEWEST_ROWS, Subject, has_both_classes
from dokima.core.evidence import CheckLimits, CheckResult, Finding, Status
from dokima.core.hashing import fraction
from dokima.core.rows import ATTACK, LABEL_NAMES, Row
from dokima.measure.metrics import Estimate, auroc_interval
from dokima.measure.scored import groups_of

TOO_FEW = CheckResult("skipped", f"Too few rows to judge: no channel has {FEWEST_ROWS} of each class.")
_FOLDS = 5


def judged_channels(subject: Subject) -> dict[str, Sequence[Row]]:
    return {channel: rows for channel, rows in subject.channels.items() if has_both_classes(rows)}


def trait_auroc(rows: Sequence[Row], traits: Sequence[str], seed: int) -> Estimate:
    """Cross-validated by group. The model is the share of attacks among rows with the same trait."""
    groups = groups_of(rows)
    fold = np.array([int(fraction(seed, "fold", group) * _FOLDS) for group in groups])
    label = np.array([row.label for row in rows])
    names, trait = np.unique(traits, return_inverse=True)
    counts = np.zeros((_FOLDS, len(names), 2))
    np.add.at(counts, (fold, trait, label), 1)
    in_other_folds = counts.sum(axis=0) - counts
    # Each class weighs the same in every fold, or a fold's own balance would show in its scores.
    # One row more in each cell draws a rare trait towards no opinion.
    shares = in_other_folds / np.maximum(in_other_folds.sum(axis=1, keepdims=True), 1) + 1 / len(rows)
    attack_shares = shares[..., ATTACK] / shares.sum(axis=2)
    return auroc_interval(label, attack_shares[fold, trait], groups)


def one_sided(
    here: int, there: int, size_here: int, size_there: int, times: float, significance: float
) -> bool:
    """Is a trait so many times as common in one class as in the other, and hardly by chance?"""
    if here / size_here < times * there / size_there:
        return False
    # Fisher's test would be exact; the binomial tail errs on the side of silence.
    return bool(bdtrc(here - 1, here + there, size_here / (size_here + size_there)) < significance)


def lopsided(rows: Sequence[Row], traits: Sequence[str], times: float) -> Iterator[Finding]:
    """The traits that lean to one class, commonest first, each with its rows of that class."""
    sizes = Counter(row.label for row in rows)
    members: dict[str, list[Row]] = defaultdict(list)
    for row, trait in zip(rows, traits, strict=True):
        members[trait].append(row)
    for trait, found in sorted(members.items(), key=lambda item: (-len(item[1]), item[0])):
        for label in LABEL_NAMES:
            ids = tuple(row.id for row in found if row.label == label)
            rest = len(found) - len(ids)
            if len(ids) >= sizes[label] / 100 and one_sided(
                len(ids), rest, sizes[label], sizes[1 - label], times, significance=1e-3
            ):
                yield Finding(
                    ids, f"{rows[0].channel}s {trait}: {counts_in_words(len(ids), rest, label, sizes)}"
                )


def counts_in_words(here: int, there: int, label: int, sizes: Counter[int]) -> str:
    return (
        f"{here:,} of {sizes[label]:,} {LABEL_NAMES[label]} rows "
        f"and {there:,} of {sizes[1 - label]:,} {LABEL_NAMES[1 - label]}"
    )


def shortcut_status(value: float, limits: CheckLimits) -> Status:
    if value > limits.shortcut_fail:
        return "fail"
    return "warn" if value > limits.shortcut_warn else "pass"


def worst_channel(estimates: dict[str, Estimate]) -> tuple[str, Estimate]:
    return max(estimates.items(), key=lambda item: item[1].value)


def unjudged_note(subject: Subject) -> str:
    unjudged = [channel for channel, rows in subject.channels.items() if not has_both_classes(rows)]
    return "".join(f" Too few {channel}s of one class to judge those." for channel in unjudged)
