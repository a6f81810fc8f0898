"""What the checks look at, and the costly things that several of them need, each worked out once.

`group` is imported where it is used, because the checks of the second process do without it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dokima.core.evidence import CheckLimits, CheckResult
from dokima.core.rows import ATTACK, BENIGN, CHANNELS, FAMILY_LABELS, Row
from dokima.measure.metrics import Floats
from dokima.measure.probe import Probe, shuffled
from dokima.measure.scored import groups_of

FEWEST_ROWS = 20
"""Of each class, for any figure to be judged. With 20 and 20, an AUROC's standard error is about 0.09."""
BY_TEXT = "a split that parts near-copies"
"""The last resort, for a corpus of a few templates. It flatters the corpus, so only a failure counts."""
_MOST_PROBE_ROWS = 30_000  # of each class: more does not change what a linear probe learns
_OWN_SPLIT = {"train": 0.7, "val": 0.3}


def has_both_classes(rows: Sequence[Row]) -> bool:
    counts = Counter(row.label for row in rows)
    return min(counts[ATTACK], counts[BENIGN]) >= FEWEST_ROWS


def sample_classes(rows: Sequence[Row], most: int) -> list[Row]:
    """At most so many rows of each class, chosen and ordered by content."""
    ordered = shuffled(rows)
    attacks = [row for row in ordered if row.label == ATTACK]
    benign = [row for row in ordered if row.label == BENIGN]
    return attacks[:most] + benign[:most]


def with_groups(rows: Sequence[Row]) -> Sequence[Row]:
    return Subject(rows).grouped


@dataclass(frozen=True)
class ProbeRun:
    """The probe, trained on one part of the corpus, and its scores on text that it has not seen."""

    train: Sequence[Row]
    held_out: Sequence[Row]
    held_out_name: str
    scores: Floats
    external: Sequence[Row]
    external_scores: Floats


@dataclass(frozen=True)
class Subject:
    rows: Sequence[Row]
    external: Sequence[Row] = ()
    """Labelled real text from other sources, for the stop rule."""
    protected: Sequence[Row] = ()
    """Rows that the corpus must not overlap."""
    families: Mapping[str, int] = field(default_factory=lambda: FAMILY_LABELS)
    limits: CheckLimits = field(default_factory=CheckLimits)
    release: bool = False
    seed: int = 0
    borrowed: Sequence[Row] = ()
    """External text that the corpus's maker did not choose, and so is not faulted for overlapping."""

    @cached_property
    def _text_roots(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        from dokima.group.groups import text_roots
        from dokima.group.shingles import pack

        return text_roots(pack(row.text for row in self.rows))

    @cached_property
    def clusters(self) -> list[list[int]]:
        """The positions of near-copies, largest cluster first, from an exact search of the texts alone."""
        from dokima.group.groups import clusters_from_roots

        roots, _ = self._text_roots
        return clusters_from_roots(roots)

    @cached_property
    def grouped(self) -> Sequence[Row]:
        """The rows with groups, for folds and intervals. The leak checks never rely on these."""
        from dokima.group.groups import groups_from_roots

        if all(row.group for row in self.rows):
            return self.rows
        groups = groups_from_roots(self.rows, *self._text_roots)
        return [replace(row, group=group) for row, group in zip(self.rows, groups, strict=True)]

    @cached_property
    def channels(self) -> Mapping[str, Sequence[Row]]:
        """The rows of each channel in use. A detector is told the channel, so shortcuts lie within one."""
        rows = {channel: [row for row in self.grouped if row.channel == channel] for channel in CHANNELS}
        return {channel: found for channel, found in rows.items() if found}

    @cached_property
    def probe_run(self) -> ProbeRun | None:
        """None if no split leaves enough of both classes on both sides."""
        for name, *sides in self._divisions():
            if all(map(has_both_classes, sides)):
                train, held_out = (sample_classes(rows, _MOST_PROBE_ROWS) for rows in sides)
                probe, external = Probe.fit(train), self.unseen_external()
                return ProbeRun(train, held_out, name, probe.score(held_out), external, probe.score(external))
        return None

    def unseen_external(self) -> list[Row]:
        """What the corpus contains is not external; nor is the rest of a source that it mostly contains."""
        from dokima.group.matches import overlapping

        external = [*with_groups(self.external), *self.borrowed]
        matches = overlapping([row.text for row in self.rows], [row.text for row in external])
        seen = {match.target for match in matches}
        sizes, hits = Counter(row.source for row in external), Counter(external[at].source for at in seen)
        return [
            row
            for at, row in enumerate(external)
            if at not in seen and hits[row.source] <= sizes[row.source] / 2
        ]

    def _divisions(self) -> Iterator[tuple[str, list[Row], list[Row]]]:
        """Ways to part the rows into training and held-out ones, best first."""
        from dokima.group.splitter import assign_splits

        rows = self.grouped
        train = [row for row in rows if row.split == "train"]
        for names in (("val",), ("test",), ("val", "test")):
            yield " and ".join(names), train, [row for row in rows if row.split in names]
        for name, units in (("a split by group", groups_of(rows)), (BY_TEXT, [row.text for row in rows])):
            splits = assign_splits(units, [row.label for row in rows], _OWN_SPLIT, self.seed)
            train = [row for row, split in zip(rows, splits, strict=True) if split == "train"]
            held_out = [row for row, split in zip(rows, splits, strict=True) if split != "train"]
            yield name, train, held_out


Check = Callable[[Subject], CheckResult]


def results_of(subject: Subject, checks: Iterable[Check]) -> dict[str, CheckResult]:
    return {check.__name__: check(subject) for check in checks}
