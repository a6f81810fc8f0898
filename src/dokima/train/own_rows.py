"""A team's own rows, ready to train on: split by group, with no leak into the rows that will judge."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dokima.core.errors import DokimaError
from dokima.core.files import is_release
from dokima.core.progress import log
from dokima.core.rows import SPLITS, Row
from dokima.detect.seen import are_among, fingerprints
from dokima.group.groups import group_rows
from dokima.group.leaks import leaking_ids
from dokima.group.previous import agreed_split
from dokima.group.splitter import assign_splits
from dokima.release.folder import read_data
from dokima.tables.inputs import Data, paths_of, read_parts
from dokima.tables.rows import ReadOptions, known_splits, rows_by_record
from dokima.train.start import Start

_SHARES = {"train": 0.7, "val": 0.1, "test": 0.2}
_FEWEST_ROWS = 20


def releases_in(data: Data) -> list[Path]:
    return [path for path in paths_of(data) if is_release(path)]


def read_own(data: Data, options: ReadOptions) -> list[Row]:
    """The rows outside any release. None was offered for publishing, so all are held to be private."""
    releases = releases_in(data)
    tables = [path for path in paths_of(data) if path not in releases] if releases else data
    if releases and not tables:
        return []
    parts = read_parts(tables, options.names)
    records = zip(rows_by_record(parts, options, splits=False), known_splits(parts), strict=True)
    rows = [replace(row, split=split, withheld="private") for record, split in records for row in record]
    return [row for row in rows if row.text.strip()]


def read_releases(data: Data) -> list[Row]:
    return [row for release in releases_in(data) for row in read_data(release)]


def _dealt(rows: Sequence[Row], groups: Sequence[str], kept: Sequence[str | None]) -> list[str]:
    """The free groups are dealt among themselves, or they would all go to whichever split the others lack."""
    bound: dict[str, str] = {}
    for group, split in zip(groups, kept, strict=True):
        if split:
            bound[group] = agreed_split(bound.get(group), split)
    free = [
        (group, (row.label, row.channel))
        for row, group in zip(rows, groups, strict=True)
        if group not in bound
    ]
    names, strata = [group for group, _ in free], [stratum for _, stratum in free]
    bound |= zip(names, assign_splits(names, strata, _SHARES, 0), strict=True)
    return [bound[group] for group in groups]


def split_own(rows: Sequence[Row], start: Start) -> list[Row]:
    """A row keeps its split. One that the starting model learnt from, or that leaks, can only train."""
    if len(rows) < _FEWEST_ROWS:
        raise DokimaError(
            f"{len(rows)} rows are too few to train on and to test. Give at least {_FEWEST_ROWS}."
        )
    learnt = are_among(fingerprints(row.text for row in rows), start.seen)
    given = [row.split if row.split in (*SPLITS, None) else "test" for row in rows]
    if not {"train", "test"} <= set(given):  # then the files do not say where to train and where to test
        given = ["test" if split == "val" and "train" in given else split for split in given]
        given = given if {"train", "test"} <= set(given) else [None] * len(rows)
    kept = ["train" if known else split for split, known in zip(given, learnt, strict=True)]
    groups = group_rows(rows)
    splits = _dealt(rows, groups, kept)
    placed = [replace(row, group=g, split=s) for row, g, s in zip(rows, groups, splits, strict=True)]
    leaking = leaking_ids(placed)
    if moved := sum(old not in (None, row.split) for old, row in zip(given, placed, strict=True)):
        log.info(
            "Moved %s rows to train: each has a twin in another split, or was learnt before", f"{moved:,}"
        )
    if leaking:
        log.info("Left out %s validation and test rows that overlap a training row", f"{len(leaking):,}")
    usable = [row for row in placed if row.id not in leaking]
    if lacking := {"train", "test"} - {row.split for row in usable}:
        raise DokimaError(
            f"No row is left to {' or '.join(sorted(lacking))} on: the rows are all near-copies, or "
            "the starting model has learnt them all. Add rows that are new to it."
        )
    return usable
