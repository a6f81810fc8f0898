"""Dealing whole groups into splits, so that every stratum keeps the ratios as nearly as it can."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dokima.core.rows import ATTACK, BENIGN
from dokima.group.compiled import Array, kernel

_TOLERANCE = 0.5
_CLASS_NAMES: Mapping[object, str] = {ATTACK: "attack", BENIGN: "benign"}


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


def _reserve(cells: _Cells, sizes: Array, targets: Array, chosen: Array) -> None:
    """Give each evaluation split a smallest group of every stratum, which rounding could deny it."""
    filled = np.zeros(len(targets))
    order = np.lexsort((sizes[cells.groups], cells.strata))
    by_stratum = np.split(cells.groups[order], np.flatnonzero(np.diff(cells.strata[order])) + 1)
    # Last comes all of the corpus, for a split that no stratum could spare a group for.
    for stratum, members in enumerate([*by_stratum, np.argsort(sizes, kind="stable")]):
        # Beyond the two largest, rare strata may take half a split: the rest keeps it representative.
        room = targets / 2 if 2 <= stratum < len(by_stratum) else np.maximum(1, targets * (1 + _TOLERANCE))
        for split in range(1, len(targets)):
            free = members[chosen[members] < 0]
            spare = len(free) > (0 not in chosen[members])  # train needs one too
            if spare and split not in chosen[members] and filled[split] + sizes[free[0]] <= room[split]:
                chosen[free[0]] = split
                filled[split] += sizes[free[0]]


@kernel
def _deal(cells: _Cells, sizes: Array, order: Array, targets: Array, filled: Array, chosen: Array) -> None:
    """Put each group where it adds least to the sum of (rows - target)² / target over strata and totals.

    Splits that still have room for it come first, because an overshoot cannot be evened out later.
    """
    held_out = 0.0
    for split in range(1, len(targets)):
        held_out += targets[split, -1]
    stretch = 1 + targets[0, -1] / 2 / held_out
    for group in order:
        size, least_excess, least_added = sizes[group], np.inf, np.inf
        mine = range(cells.offsets[group], cells.offsets[group + 1])
        for split in range(len(targets) if chosen[group] < 0 else 0):
            if split and size > targets[split, -1] * (1 + _TOLERANCE):
                continue
            added = size * (2 * filled[split, -1] + size) / targets[split, -1]
            excess = max(0.0, filled[split, -1] + size - targets[split, -1] - 1)
            for cell in mine:
                count, stratum = cells.counts[cell], cells.strata[cell]
                added += count * (2 * filled[split, stratum] + count) / targets[split, stratum]
                excess += max(0.0, filled[split, stratum] + count - targets[split, stratum] - 1)
                # To make up for a giant group elsewhere, a stratum gives at most half of train's share.
                if split and filled[split, stratum] + count > stretch * targets[split, stratum] + 1:
                    excess = np.inf
            if excess < least_excess or (excess == least_excess and added < least_added):
                chosen[group], least_excess, least_added = split, excess, added
        filled[chosen[group], -1] += size
        for cell in mine:
            filled[chosen[group], cells.strata[cell]] += cells.counts[cell]


def deal_splits(
    group_of: Array, stratum_of: Array, ratios: Mapping[str, float], to_train: Array | None = None
) -> list[str]:
    """`assign_splits` for groups and strata that are numbered. Rows that `to_train` marks go there."""
    names = sorted((name for name in ratios if ratios[name]), key=lambda name: (name != "train", name))
    shares = np.array([ratios[name] for name in names]) / sum(ratios.values())
    cells, sizes = _cells(group_of, stratum_of), np.bincount(group_of)
    targets = np.outer(shares, np.append(np.bincount(stratum_of), len(group_of)))
    chosen = np.full(len(sizes), -1)
    if to_train is not None:
        chosen[group_of[to_train]] = 0
    _reserve(cells, sizes, targets[:, -1], chosen)
    order = np.lexsort((-sizes, chosen < 0))  # small groups come last, and even out what large ones left
    _deal(cells, sizes, order, targets, np.zeros_like(targets), chosen)
    return [names[split] for split in chosen[group_of].tolist()]


def assign_splits(
    groups: Sequence[str], strata: Sequence[Hashable], ratios: Mapping[str, float], seed: int
) -> list[str]:
    """Each row's split. A group too large for an evaluation split goes to train. See `split_faults`."""
    return deal_splits(shuffled_numbers(groups, seed), stratum_numbers(strata), ratios) if groups else []


def split_faults(splits: Sequence[str], labels: Sequence[Hashable], ratios: Mapping[str, float]) -> list[str]:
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
            lacking = (_CLASS_NAMES.get(label, label) for label in classes if (name, label) not in present)
            faults += [f"{name} gets no {label} row." for label in lacking]
    return faults
