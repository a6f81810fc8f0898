"""Long runs of characters that few texts share: the mark of overlapping windows of one document.

Any run of 200 characters covers one of the query's aligned pieces of 100. Those are indexed, a rolling hash
looks for them at every position of every target, and each hit is extended both ways.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, step
from dokima.group.matches import Match
from dokima.group.shingles import BASE, Texts, mix, pack, read_codes, scratch_for, slot_of

RUN_CHARS = 200
_PIECE = RUN_CHARS // 2
_MAX_HOLDERS = 3  # a piece in more targets than this is boilerplate
# The weight of the character that leaves the rolling hash, as a signed number of 64 bits.
_LEAVING = (pow(BASE, _PIECE, 2**64) + 2**63) % 2**64 - 2**63


class _Pieces(NamedTuple):
    """A hash table of the queries' pieces, with the targets that hold each and where it ends in them."""

    table: Array
    counts: Array
    holders: Array
    ends: Array


@step
def _piece_hash(codes: Array, end: int) -> int:
    value = 0
    for at in range(end - _PIECE, end):
        value = value * BASE + codes[at]
    return mix(value) | 1


@kernel
def _find_holders(texts: Texts, queries: int, pieces: _Pieces, codes: Array) -> None:
    table, counts, holders, ends = pieces
    for row in range(queries):
        for end in range(_PIECE, read_codes(texts, row, codes) + 1, _PIECE):
            piece = _piece_hash(codes, end)
            table[slot_of(table, len(table) - 1, piece)] = piece
    for row in range(queries, len(texts.offsets) - 1):
        value = 0
        for at in range(read_codes(texts, row, codes)):
            leaving = codes[at - _PIECE] * _LEAVING if at >= _PIECE else 0
            value = value * BASE + codes[at] - leaving
            slot = slot_of(table, len(table) - 1, mix(value) | 1)
            if table[slot] and counts[slot] <= _MAX_HOLDERS:
                count = counts[slot]
                if not count or holders[slot, count - 1] != row:
                    holders[slot, count], ends[slot, count] = row, at + 1
                    counts[slot] += 1


@kernel
def _extend(texts: Texts, pieces: _Pieces, codes: Array, theirs: Array, partners: Array, runs: Array) -> None:
    for row in range(len(runs)):
        length, loaded, their_length = read_codes(texts, row, codes), -1, 0
        for end in range(_PIECE, length + 1, _PIECE):
            slot = slot_of(pieces.table, len(pieces.table) - 1, _piece_hash(codes, end))
            if runs[row] or pieces.counts[slot] > _MAX_HOLDERS:
                continue
            for at in range(pieces.counts[slot]):
                holder, shift = pieces.holders[slot, at], pieces.ends[slot, at] - end
                if holder != loaded:
                    loaded, their_length = holder, read_codes(texts, holder, theirs)
                low = high = end
                while low > max(0, -shift) and codes[low - 1] == theirs[low - 1 + shift]:
                    low -= 1
                while high < min(length, their_length - shift) and codes[high] == theirs[high + shift]:
                    high += 1
                if high - low >= max(RUN_CHARS, runs[row] + 1):
                    partners[row], runs[row] = holder, high - low


def shared_runs(queries: Sequence[str], targets: Sequence[str]) -> list[Match]:
    """For each query with a rare run in some target, one match, whose score is the run's length."""
    texts, count = pack([*queries, *targets]), len(queries)
    slots = 2 ** int(8 * texts.offsets[count] // _PIECE + 1).bit_length()
    holders, ends = np.zeros((2, slots, _MAX_HOLDERS + 1), np.int64)
    pieces = _Pieces(np.zeros(slots, np.int64), np.zeros(slots, np.int8), holders, ends)
    codes, theirs = scratch_for(texts).codes, scratch_for(texts).codes
    partners, runs = np.zeros((2, count), np.int64)
    _find_holders(texts, count, pieces, codes)
    _extend(texts, pieces, codes, theirs, partners, runs)
    return [Match(row, int(partners[row]) - count, int(runs[row])) for row in np.flatnonzero(runs).tolist()]
