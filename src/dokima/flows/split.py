"""`split`: regroup anybody's rows, and split them so that no twins are parted."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.core.rows import SPLITS
from dokima.group.chats import by_record, chat_job
from dokima.group.columns import read_lineage, read_strata, text_column_of
from dokima.group.partition import Job, Partition, approximate_partition, exact_partition
from dokima.group.previous import kept_splits, read_previous
from dokima.group.shards import Shards
from dokima.tables.folders import File, list_files
from dokima.tables.inputs import Data, paths_of, read_parts
from dokima.tables.output import id_scopes, one_table, with_columns, with_id_scopes
from dokima.tables.rows import ReadOptions, has_chats, read_texts
from dokima.tables.write import require_outputs, write_sheet, write_table


@dataclass(frozen=True)
class SplitResult(Partition):
    table: pa.Table | None = field(default=None, repr=False)
    """The rows with `group` and `split`. None after a run on a cluster, whose rows are only in `out`."""
    set_aside: pa.Table | None = field(default=None, repr=False)
    """The rows that a repair left out, with their position in `row` and a `reason`."""

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"set_aside": 0 if self.set_aside is None else self.set_aside.num_rows}


def split(
    data: Data,
    out: str | Path | None = None,
    *,
    ratios: Sequence[float] = (0.8, 0.1, 0.1),
    seed: int = 0,
    keep: Data | None = None,
    against: Data | None = None,
    set_aside: str | Path | None = None,
    approximate: bool = False,
    scheduler: str | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> SplitResult:
    """Add `group` and `split` to files, a folder, a data frame, a dataset or a list of records.

    `ratios` are for train, val and test. `keep` is an earlier output or release, whose rows keep their
    splits. With `set_aside`, contradictory rows and those that overlap the benchmarks in `against` go to
    that file instead of `out`. `scheduler` is the address of a Dask cluster.
    """
    require_outputs([out, set_aside], [data, keep, against])
    if against is not None and not set_aside:
        raise DokimaError("--against leaves rows out. Name a file for them with --set-aside FILE.")
    options, shares = ReadOptions(text_column, label_column, labels or {}), _shares(ratios)
    previous = None if keep is None else read_previous(keep, text_column)
    if scheduler:
        if not approximate or set_aside or not out or Path(out).suffix.lower() != ".parquet":
            raise DokimaError("--scheduler needs --approximate and a .parquet --out, and cannot --set-aside.")
        return _split_on_cluster(
            list_files(paths_of(data)).files, Path(out), options, shares, seed, previous, scheduler
        )

    parts, aside = read_parts(data, options.names), None
    lineage = read_lineage(parts)  # before a repair moves the rows that are named by position
    parts = with_id_scopes(parts)
    if set_aside:
        from dokima.checks.repair import repair  # the checks are slow to import

        parts, kept, aside = repair(parts, options, against)
        lineage = {role: list(compress(column, kept)) for role, column in lineage.items()}
    log.info("Grouping %s rows", f"{sum(part.table.num_rows for part in parts):,}")
    partition = approximate_partition if approximate else exact_partition
    if has_chats(parts, options):
        before = _kept((text for part in parts for text in read_texts(part, options)), previous)
        job, firsts = chat_job(parts, lineage, options, shares, seed, before)
        found = by_record(partition(job), firsts, before)
    else:
        shards = Shards.of(text_column_of(parts, options))
        before = _kept(shards.texts(), previous)
        found = partition(Job(shards, lineage, *read_strata(parts, options), shares, seed, before))
    table = with_columns(one_table(parts), {"group": found.groups, "split": found.splits})
    if set_aside:  # first, so that no failure leaves a shortened copy without the rest
        write_sheet(aside, Path(set_aside))
    if out:
        write_table(table, Path(out))
    return SplitResult(**vars(found), table=table, set_aside=aside)


def _shares(ratios: Sequence[float]) -> dict[str, float]:
    sound = len(ratios) == len(SPLITS) and all(0 <= ratio < math.inf for ratio in ratios)
    if not (sound and ratios[0] and any(ratios[1:])):
        raise DokimaError(
            "--ratios takes train, val and test, such as 80,10,10. Either val or test may be 0."
        )
    return {name: ratio / sum(ratios) for name, ratio in zip(SPLITS, ratios, strict=True)}


def _kept(texts: Iterable[str], previous: Mapping[str, str] | None) -> list[str | None]:
    return [] if previous is None else kept_splits(list(texts), previous)


def _split_on_cluster(
    files: list[File],
    out: Path,
    options: ReadOptions,
    shares: Mapping[str, float],
    seed: int,
    previous: Mapping[str, str] | None,
    scheduler: str,
) -> SplitResult:
    from dokima.group.distributed import connected, open_shards, write_shards

    shards, parts = open_shards(files, options.text_column)
    job = Job(
        shards,
        read_lineage(parts),
        *read_strata(parts, options),
        shares,
        seed,
        _kept(shards.texts(), previous),
    )
    with connected(scheduler) as run:
        found = approximate_partition(job, run)
    write_shards(files, id_scopes(parts) | {"group": found.groups, "split": found.splits}, out)
    return SplitResult(**vars(found))
