"""Rows that have a twin on the other side of a split."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dokima.core.rows import SPLITS, Row
from dokima.group.matches import Match, best_per_query, contained_matches, near_matches

Search = Callable[[Sequence[str], Sequence[str]], list[Match]]


class Leak(NamedTuple):
    row: Row
    partner: Row
    score: float


def find_leaks(search: Search, rows: Sequence[Row], partners: Sequence[Row]) -> list[Leak]:
    """One leak for each of the rows that has a partner."""
    matches = search([row.text for row in rows], [row.text for row in partners])
    return [Leak(rows[query], partners[target], score) for query, target, score in best_per_query(matches)]


def split_names(rows: Sequence[Row]) -> list[str]:
    """The splits that occur: train, val and test, then any others."""
    names = {row.split for row in rows if row.split}
    return [name for name in SPLITS if name in names] + sorted(names.difference(SPLITS))


def train_and_evaluation(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    return [row for row in rows if row.split == "train"], [r for r in rows if r.split not in ("train", None)]


def near_leaks(rows: Sequence[Row]) -> list[Leak]:
    """Rows with a copy or a near-duplicate in an earlier split."""
    names = split_names(rows)
    leaks = []
    for at, name in enumerate(names):
        earlier, later = [r for r in rows if r.split == name], [r for r in rows if r.split in names[at + 1 :]]
        leaks += find_leaks(near_matches, later, earlier)
    return leaks


def leaking_ids(rows: Sequence[Row]) -> set[str]:
    """The evaluation rows without which exact_duplicates, near_duplicates and containment pass."""
    train, evaluation = train_and_evaluation(rows)
    return {leak.row.id for leak in near_leaks(rows) + find_leaks(contained_matches, evaluation, train)}
