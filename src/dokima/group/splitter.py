"""Dealing whole groups into splits, so that every stratum keeps the ratios and new rows move few old ones.

The groups stand in a line, ordered by a hash of their names. Test takes from one end and val from the other,
each until its strata are full. A new group pushes out only the last that was taken.

In a corpus of templates, the large groups are dealt first and only roughly to the ratios: fitting them to the
last row would swap them about at every change. Small groups then even out what is left.
"""

import hashlib
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dokima.core.errors import DokimaError
from dokima.core.rows import LABEL_NAMES
from dokima.group.compiled import Array, kernel

FREE, TRAIN = -1, 0
"""Splits are numbered as `split_order` lists them. A free row may go to any."""
_TOLERANCE = 0.5
_LARGE_SHARE, _LARGE_ROWS, _MOST_ROWS = 0.002, 4, 0.7
_NEAR_ENOUGH = 0.7  # of its target: a split so full takes no further large group


class _Cells(NamedTuple):
    """How many rows each group has in each stratum, sorted by group."""

    groups: Array
    strata: Array
    counts: Array
    offsets: Array


def stratum_numbers(strata: Sequence[Hashable]) -> Array:
    """Strata are numbered from the largest down."""
    totals = Counter(strata)
    number = {key: at for at, key in enumerate(sorted(totals, key=lambda key: (-totals[key], repr(key))))}
    return np.fromiter(map(number.__getitem__, strata), np.int64, len(strata))


def shuffled_numbers(groups: Sequence[str], seed: int) -> Array:
    """Number the groups in an order that depends on their names and the seed alone."""
    draws = bytearray()
    for name in groups:
        draws += hashlib.sha256(f"{seed}\n{name}".encode("utf-8", "surrogatepass")).digest()[:8]
    return np.unique(np.frombuffer(draws, "<u8"), return_inverse=True)[1]


def _cells(group_of: Array, stratum_of: Array) -> _Cells:
    width = stratum_of.max() + 1
    keys, counts = np.unique(group_of * width + stratum_of, return_counts=True)
    return _Cells(keys // width, keys % width, counts, np.append(0, np.bincount(keys // width).cumsum()))


def _line(split: int, groups: int) -> Array:
    """The groups in the order that this evaluation split takes them."""
    return np.arange(groups) if split % 2 else np.arange(groups)[::-1].copy()


def _reserve(cells: _Cells, sizes: Array, targets: Array, chosen: Array) -> None:
    """Give each evaluation split a group of every stratum, which rounding could deny it."""
    filled = np.bincount(chosen[chosen >= 0], sizes[chosen >= 0], len(targets))
    order = np.argsort(cells.strata, kind="stable")
    by_stratum = np.split(cells.groups[order], np.flatnonzero(np.diff(cells.strata[order])) + 1)
    totals = targets[:, -1]
    # Last comes all of the corpus, for a split that no stratum could spare a group for.
    for stratum, members in enumerate([*by_stratum, np.arange(len(sizes))]):
        # Beyond the two largest, rare strata may take half a split: the rest keeps it representative.
        rare = 2 <= stratum < len(by_stratum)
        room = totals / 2 if rare else np.maximum(1, totals * (1 + _TOLERANCE))
        for split in range(1, len(targets)):
            free = members[chosen[members] == FREE]
            owed_to_train = 0 if TRAIN in chosen[members] else 1
            if len(free) <= owed_to_train or split in chosen[members]:
                continue
            free = free[_line(split, len(free))]
            # The first in line that fits the stratum's share, or else the smallest.
            group = free[np.maximum(sizes[free], int(targets[split, stratum])).argmin()]
            if filled[split] + sizes[group] <= room[split]:
                chosen[group] = split
                filled[split] += sizes[group]


@kernel
def _take(
    cells: _Cells,
    sizes: Array,
    line: Array,
    room: Array,
    reach: tuple[float, float],
    chosen: Array,
    split: int,
) -> None:
    """Go down the line, taking each free group that there is room for.

    `room` is by stratum, and lastly for the whole split. A group may be `reach` times as large as each.
    """
    stratum_reach, split_reach = reach
    for group in line:
        mine = range(cells.offsets[group], cells.offsets[group + 1])
        fits = chosen[group] == FREE and sizes[group] <= split_reach * room[-1]
        for cell in mine:
            fits = fits and cells.counts[cell] <= stratum_reach * room[cells.strata[cell]]
        if fits:
            chosen[group] = split
            room[-1] -= sizes[group]
            for cell in mine:
                room[cells.strata[cell]] -= cells.counts[cell]


def _rows(cells: _Cells, groups: Array) -> Array:
    """The rows of these groups by stratum, and lastly in all."""
    counts = np.bincount(cells.strata, cells.counts * groups[cells.groups])
    return np.append(counts, counts.sum())


def dealt_first(sizes: Array) -> Array:
    """By group: the large ones, if they hold most rows. Otherwise the small ones fill any gap with ease."""
    # A power of two, so that a few more rows seldom change what counts as large.
    large: Array = sizes >= max(_LARGE_ROWS, 2 ** np.ceil(np.log2(_LARGE_SHARE * sizes.sum())))
    return large if sizes[large].sum() > _MOST_ROWS * sizes.sum() else np.zeros_like(large)


def _deal_large(cells: _Cells, sizes: Array, targets: Array, chosen: Array) -> None:
    """Each evaluation split takes its share of each stratum's large groups, to the nearest group."""
    for split in range(1, len(targets)):
        large = dealt_first(sizes) & (sizes <= targets[split, -1])
        share = targets[split, -1] / sizes.sum()
        room = share * _rows(cells, large) - _rows(cells, large & (chosen == split))
        room[-1] = targets[split, -1] * (2 - _NEAR_ENOUGH) - sizes[chosen == split].sum()
        line = _line(split, len(sizes))
        _take(cells, sizes, line[large[line]], room, (2.0, 1.0), chosen, split)


def _fill(cells: _Cells, sizes: Array, targets: Array, chosen: Array, allowed: Array, split: int) -> None:
    """Fill an evaluation split from the allowed groups in rounds, each laxer than the one before."""
    target, line = targets[split], _line(split, len(sizes))
    # To make up for a giant group elsewhere, a stratum gives at most half of train's share.
    train_rows, evaluation_rows = targets[TRAIN, -1], targets[1:, -1].sum()
    stretched = 1 + target * (1 + train_rows / 2 / evaluation_rows)
    rounds = (np.floor(target), 1.0), (np.ceil(target), 1.0), (stretched, 1.0), (stretched, 1 + _TOLERANCE)
    for limits, reach in rounds:
        filled = _rows(cells, chosen == split)
        room = limits - filled
        if reach == 1:  # until the last round, train is left a row of every stratum
            room = np.minimum(room, _rows(cells, chosen <= TRAIN) - 1)
        room[-1] = round(target[-1]) - filled[-1]
        if room[-1] > 0:
            _take(cells, sizes, line[allowed[line]], room, (1.0, reach), chosen, split)


def split_order(ratios: Mapping[str, float]) -> list[str]:
    """The splits that get rows, with train first."""
    return sorted((name for name in ratios if ratios[name]), key=lambda name: (name != "train", name))


def kept_numbers(group_of: Array, kept: Sequence[str | None], ratios: Mapping[str, float]) -> Array:
    """By row: the split that its group must keep. One that joins rows of two splits goes to train."""
    if not kept:
        return np.full(len(group_of), FREE)
    number: dict[str | None, int] = {name: at for at, name in enumerate(split_order(ratios))}
    if closed := sorted(name for name in set(kept) if name and name not in number):
        raise DokimaError(f"Rows are to stay in {closed[0]}, but its ratio is 0. Give it a share.")
    earlier = np.fromiter((number.get(name, FREE) for name in kept), np.int64, len(kept))
    groups, splits = group_of[earlier != FREE], earlier[earlier != FREE]
    chosen = np.full(group_of.max() + 1, FREE)
    chosen[groups] = splits
    disputed = groups[chosen[groups] != splits]
    chosen[disputed] = TRAIN
    by_row: Array = chosen[group_of]
    return by_row


def deal_splits(group_of: Array, stratum_of: Array, ratios: Mapping[str, float], fixed: Array) -> Array:
    """Each row's split, by number. `fixed` gives it beforehand for whole groups, and is otherwise FREE."""
    shares = np.array([ratios[name] for name in split_order(ratios)]) / sum(ratios.values())
    cells, sizes = _cells(group_of, stratum_of), np.bincount(group_of)
    targets = np.outer(shares, np.append(np.bincount(stratum_of), len(group_of))).round(6)
    chosen = np.empty_like(sizes)
    chosen[group_of] = fixed
    _deal_large(cells, sizes, targets, chosen)
    _reserve(cells, sizes, targets, chosen)
    for split in range(1, len(targets)):
        _fill(cells, sizes, targets, chosen, ~dealt_first(sizes), split)
        if sizes[chosen == split].sum() < _NEAR_ENOUGH * targets[split, -1]:
            _fill(cells, sizes, targets, chosen, dealt_first(sizes), split)
    splits: Array = np.maximum(chosen, TRAIN)[group_of]
    return splits


def named_splits(splits: Array, ratios: Mapping[str, float]) -> list[str]:
    return list(map(split_order(ratios).__getitem__, splits.tolist()))


def assign_splits(
    groups: Sequence[str],
    strata: Sequence[Hashable],
    ratios: Mapping[str, float],
    seed: int,
    kept: Sequence[str | None] = (),
) -> list[str]:
    """Each row's split. A group too large for an evaluation split goes to train. See `split_faults`.

    `kept` gives, by row, the split that it had before, or None for a new row.
    """
    if not groups:
        return []
    group_of = shuffled_numbers(groups, seed)
    fixed = kept_numbers(group_of, kept, ratios)
    return named_splits(deal_splits(group_of, stratum_numbers(strata), ratios, fixed), ratios)


def split_faults(
    splits: Sequence[str], labels: Sequence[int | None], ratios: Mapping[str, float]
) -> list[str]:
    """Which splits miss their ratio by more than half, or lack a class. A label of None is no class."""
    sizes, present = Counter(splits), set(zip(splits, labels, strict=True))
    classes = sorted({label for _, label in present if label is not None}, key=repr)
    faults = []
    for name, ratio in ratios.items():
        target = len(splits) * ratio / sum(ratios.values())
        if abs(sizes[name] - target) > _TOLERANCE * target + 1e-9:
            faults.append(
                f"{name} gets {sizes[name]:,} of {len(splits):,} rows, but should get {target:,.1f}."
            )
        if sizes[name]:
            lacking = (LABEL_NAMES[label] for label in classes if (name, label) not in present)
            faults += [f"{name} gets no {label} row." for label in lacking]
    return faults
