"""What the checks look at, and the costly things that several of them need, each worked out once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from dokima.core.evidence import CheckLimits
from dokima.core.rows import ATTACK, BENIGN, CHANNELS, FAMILY_LABELS, Row
from dokima.group.groups import group_rows
from dokima.group.matches import overlapping
from dokima.group.splitter import assign_splits
from dokima.measure.metrics import Floats
from dokima.measure.probe import Probe, shuffled

FEWEST_ROWS = 20
"""Of each class, for any figure to be judged. With 20 and 20, an AUROC's standard error is about 0.09."""
LABEL_NAMES = {ATTACK: "attack", BENIGN: "benign"}
_MOST_PROBE_ROWS = 30_000  # of each class: more does not change what a linear probe learns
_OWN_SPLIT = {"train": 0.7, "val": 0.3}


def has_both_classes(rows: Sequence[Row]) -> bool:
    counts = Counter(row.label for row in rows)
    return min(counts[ATTACK], counts[BENIGN]) >= FEWEST_ROWS


def sample_classes(rows: Sequence[Row], most: int) -> list[Row]:
    """At most so many rows of each class, chosen and ordered by content."""
    ordered = shuffled(rows)
    return [row for label in LABEL_NAMES for row in [r for r in ordered if r.label == label][:most]]


def with_groups(rows: Sequence[Row]) -> Sequence[Row]:
    if all(row.group for row in rows):
        return rows
    return [replace(row, group=group) for row, group in zip(rows, group_rows(rows), strict=True)]


def groups_of(rows: Sequence[Row]) -> list[str]:
    return [row.group or row.id for row in rows]


@dataclass(frozen=True)
class Trial:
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
    def grouped(self) -> Sequence[Row]:
        """The rows with groups, for folds and intervals. The leak checks never rely on these."""
        return with_groups(self.rows)

    @cached_property
    def channels(self) -> Mapping[str, Sequence[Row]]:
        """The rows of each channel in use. A detector is told the channel, so shortcuts lie within one."""
        rows = {channel: [row for row in self.grouped if row.channel == channel] for channel in CHANNELS}
        return {channel: found for channel, found in rows.items() if found}

    @cached_property
    def trial(self) -> Trial | None:
        """None if no split leaves enough of both classes on both sides."""
        parts = self._given_parts() or self._own_parts()
        if parts is None:
            return None
        train, held_out = (sample_classes(rows, _MOST_PROBE_ROWS) for rows in parts[:2])
        probe, external = Probe.fit(train), self.unseen_external()
        return Trial(train, held_out, parts[2], probe.score(held_out), external, probe.score(external))

    def unseen_external(self) -> list[Row]:
        """What the corpus contains is not external; nor is the rest of a source that it mostly contains."""
        external = [*with_groups(self.external), *self.borrowed]
        matches = overlapping([row.text for row in self.rows], [row.text for row in external])
        seen = {match.target for match in matches}
        sizes, hits = Counter(row.source for row in external), Counter(external[at].source for at in seen)
        return [
            row
            for at, row in enumerate(external)
            if at not in seen and hits[row.source] <= sizes[row.source] / 2
        ]

    def _given_parts(self) -> tuple[list[Row], list[Row], str] | None:
        train = [row for row in self.grouped if row.split == "train"]
        for names in (("val",), ("test",), ("val", "test")):
            held_out = [row for row in self.grouped if row.split in names]
            if has_both_classes(train) and has_both_classes(held_out):
                return train, held_out, " and ".join(names)
        return None

    def _own_parts(self) -> tuple[list[Row], list[Row], str] | None:
        rows = self.grouped
        if not has_both_classes(rows):
            return None
        splits = assign_splits(groups_of(rows), [row.label for row in rows], _OWN_SPLIT, self.seed)
        train, held_out = (
            [row for row, split in zip(rows, splits, strict=True) if split == name] for name in _OWN_SPLIT
        )
        enough = has_both_classes(train) and has_both_classes(held_out)
        return (train, held_out, "a split by group, made for the probe") if enough else None
