"""Splitting a table of chats: their texts are grouped and dealt, and each record goes where its texts go."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from dokima.core.rows import BENIGN
from dokima.group.columns import Lineage, read_strata
from dokima.group.partition import Job, Partition, count_kept
from dokima.group.shards import Shards
from dokima.tables.inputs import Part
from dokima.tables.rows import ReadOptions, rows_by_record


def chat_job(
    parts: Sequence[Part],
    lineage: Lineage,
    options: ReadOptions,
    ratios: Mapping[str, float],
    seed: int,
    kept: Sequence[str | None],
) -> tuple[Job, list[int]]:
    """A job over the texts, and the position of each record's first. `lineage` and `kept` are by record."""
    records = rows_by_record(parts, options, unlabelled=BENIGN, splits=False, keep_unreviewed=True)
    classes, strata = read_strata(parts, options)
    texts: list[str] = []
    owners, firsts = [], []
    for number, rows in enumerate(records):
        # An attack that two chats share ties them, whatever other texts it was joined with.
        own = [row.text for row in rows] + [text for row in rows for text, _ in row.pieces]
        firsts.append(len(texts))
        texts += own
        owners += [number] * len(own)
    documents = [rows[0].document for rows in records]

    def by_text(column: Sequence[Any]) -> list[Any]:
        return [column[number] for number in owners]

    columns = {**lineage, "document": documents}
    job = Job(
        Shards.of(pa.chunked_array([texts], pa.large_string())),
        {role: by_text(column) if column else () for role, column in columns.items()},
        by_text(classes),
        by_text(strata),
        ratios,
        seed,
        by_text(kept) if kept else (),
    )
    return job, firsts


def by_record(found: Partition, firsts: Sequence[int], before: Sequence[str | None]) -> Partition:
    groups, splits = [found.groups[at] for at in firsts], [found.splits[at] for at in firsts]
    counts, (kept, moved) = Counter(splits), count_kept(before, splits)
    sizes = {name: counts[name] for name in found.sizes}
    return replace(found, groups=groups, splits=splits, sizes=sizes, kept=kept, moved=moved)
