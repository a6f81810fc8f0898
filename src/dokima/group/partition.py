"""From a column of texts to each row's group and split, with what the user should know about them."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from dokima.core.errors import DokimaError
from dokima.group.approximate import Missed, Run, approximate_roots, estimate_missed
from dokima.group.columns import Lineage
from dokima.group.giants import Giant, find_giants
from dokima.group.groups import group_names, text_roots, with_lineage
from dokima.group.holdout import deal_uncontained, inside_train
from dokima.group.shards import Shards
from dokima.group.shingles import pack
from dokima.group.splitter import (
    TRAIN,
    assign_splits,
    deal_splits,
    kept_numbers,
    named_splits,
    shuffled_numbers,
    split_faults,
    stratum_numbers,
)


@dataclass(frozen=True)
class Job:
    shards: Shards
    lineage: Lineage
    classes: Sequence[int | None]
    strata: Sequence[Hashable]
    ratios: Mapping[str, float]
    seed: int
    kept: Sequence[str | None] = ()
    """By row: the split that it had before, if any."""


@dataclass(frozen=True)
class Partition:
    groups: Sequence[str] = field(repr=False)
    splits: Sequence[str] = field(repr=False)
    group_count: int
    sizes: Mapping[str, int]
    """Rows by split."""
    faults: Sequence[str]
    """Splits that miss their ratio by more than half, or lack a class."""
    giants: Sequence[Giant]
    contained: int | None
    """Evaluation rows left inside a train row. None in approximate mode, which does not look."""
    missed: Missed | None
    """None in exact mode, which misses nothing."""
    kept: int | None
    """Rows that had a split before and still have it. None if there was no earlier split to keep."""
    moved: int | None
    """Rows that went to train, since they would have leaked where they were."""

    def to_json(self) -> dict[str, Any]:
        return {
            "mode": "approximate" if self.missed else "exact",
            "rows": len(self.groups),
            "groups": self.group_count,
            "splits": dict(self.sizes),
            "faults": list(self.faults),
            "giant_groups": [asdict(giant) for giant in self.giants],
            "contained_rows": self.contained,
            "estimated_missed": self.missed and asdict(self.missed),
            "kept_rows": self.kept,
            "moved_rows": self.moved,
        }


def exact_partition(job: Job) -> Partition:
    texts = pack(job.shards.texts())
    alike, fingerprints = text_roots(texts)
    roots = with_lineage(alike, **job.lineage)
    groups = group_names(roots, fingerprints)

    group_of, stratum_of = shuffled_numbers(groups, job.seed), stratum_numbers(job.strata)
    kept = kept_numbers(group_of, job.kept, job.ratios)
    dealt = deal_uncontained(texts, group_of, stratum_of, job.ratios, kept)
    splits, contained = named_splits(dealt, job.ratios), 0
    if faults := split_faults(splits, job.classes, job.ratios):
        # Where nearly every row lies inside another, none can be spared.
        dealt = deal_splits(group_of, stratum_of, job.ratios, kept)
        plain = named_splits(dealt, job.ratios)
        fills_more = len(set(plain)) > len(set(splits))
        if fills_more or len(split_faults(plain, job.classes, job.ratios)) < len(faults):
            splits, contained = plain, int(inside_train(texts, dealt, dealt != TRAIN).sum())
    return _judged(job, groups, splits, find_giants(job.shards, groups, roots, alike, job.lineage), contained)


def approximate_partition(job: Job, run: Run = map) -> Partition:
    alike, fingerprints = approximate_roots(job.shards, run)
    roots = with_lineage(alike, **job.lineage)
    groups = group_names(roots, fingerprints)
    splits = assign_splits(groups, job.strata, job.ratios, job.seed, job.kept)
    giants = find_giants(job.shards, groups, roots, alike, job.lineage)
    return _judged(job, groups, splits, giants, None, estimate_missed(job.shards, roots, run))


def count_kept(before: Sequence[str | None], splits: Sequence[str]) -> tuple[int | None, int | None]:
    """How many rows kept the split that they had, and how many moved."""
    stays = [old == new for old, new in zip(before, splits, strict=False) if old]
    return (stays.count(True), stays.count(False)) if before else (None, None)


def _judged(
    job: Job,
    groups: list[str],
    splits: list[str],
    giants: list[Giant],
    contained: int | None,
    missed: Missed | None = None,
) -> Partition:
    counts, group_count = Counter(splits), len(set(groups))
    sizes = {name: counts[name] for name, ratio in job.ratios.items() if ratio}
    if not all(sizes.values()):
        subject = "one group" if group_count == 1 else f"{group_count:,} groups"
        causes = "".join(f"\nA group of {giant.rows:,} rows: {giant.cause}." for giant in giants[:3])
        raise DokimaError(
            f"The {len(groups):,} rows form {subject}, and {subject} cannot fill "
            f"{'three' if len(sizes) == 3 else 'two'} splits at these ratios without a leak.{causes}\n"
            "Nothing was written. Add texts that are not near-copies of these, or change --ratios."
        )
    faults = split_faults(splits, job.classes, job.ratios)
    kept, moved = count_kept(job.kept, splits)
    return Partition(groups, splits, group_count, sizes, faults, giants, contained, missed, kept, moved)
