"""The exact join: every pair at Jaccard 0.7 or more that is not already on one side.

Sets of sizes x >= y match when they share a = 7/17 (x + y) shingles. With all shingles in one order, the
first h shared ones then lie among the first x - a + h of one set and the first y - a + h of the other. So
only these prefixes, the rarest shingles, are indexed and looked up, and a pair is verified after h hits.

Rows are indexed in blocks of like size, one block to a thread. A block is searched by its own rows and by
smaller ones, whose prefix y - a + h shrinks to h as they fall to 0.7 of the block's size.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, spread_states, step
from dokima.group.index import HitCounter, Index, build_index, find_candidates, hit_counter
from dokima.group.intrinsics import CHUNK, prefetch
from dokima.group.shingles import THRESHOLD, Scratch, Texts, jaccard, read_set, scratch_for
from dokima.group.sketches import (
    Sketches,
    hits_needed,
    jaccard_ceiling,
    prefetch_bitmap,
    prefix_length,
    sketch,
)
from dokima.group.union_find import find, merged, unite

_BLOCK_TOKENS = 2**23
_BLOCK_GROWTH = 1.2  # of a block's largest row over its smallest
_FEW_ROWS = 16  # of one side in a block: reading past them costs less than skipping them


class _Rows(NamedTuple):
    texts: Texts
    sketches: Sketches
    sides: Array
    kin: Array
    """Rows of one side are no partners, and neither are rows of one kin."""


class _Block(NamedTuple):
    members: Array
    """First the rows of large sides, by side: each skips its own, which keeps copies of a template linear.

    Then the others from the largest down: each skips those after it, which will find it in their turn.
    """
    smallest: int
    lists: Index
    searchers: Array
    """The rows that search it. Each skips the members from `skip_from` up to `skip_to`."""
    skip_from: Array
    skip_to: Array


class _State(NamedTuple):
    held: Scratch
    spare: Scratch
    partners: Array
    """A forest when grouping; else each row's closest partner."""
    scores: Array


def _cut_blocks(sizes: Array, token_counts: Array) -> Iterator[tuple[int, int]]:
    """The start and stop of each block, among rows in order of size."""
    totals, start = token_counts.cumsum(), 0
    while start < len(sizes):
        too_large = np.searchsorted(sizes, int(sizes[start] * _BLOCK_GROWTH), side="right")
        too_many = np.searchsorted(totals, totals[start] + _BLOCK_TOKENS, side="right")
        stop = int(min(too_large, too_many))
        yield start, stop
        start = stop


def _block(rows: _Rows, by_size: Array, smaller: Array) -> _Block:
    sketches, end = rows.sketches, len(by_size)
    _, side_of, side_rows = np.unique(rows.sides[by_size], return_inverse=True, return_counts=True)
    of_large_side = side_rows[side_of] >= _FEW_ROWS
    by_side, others = by_size[of_large_side], by_size[~of_large_side][::-1]
    by_side = by_side[np.argsort(rows.sides[by_side], kind="stable")]
    members = np.concatenate([by_side, others])

    firsts = sketches.token_offsets[members]
    counts = sketches.token_offsets[members + 1] - firsts
    lists = build_index(sketches.tokens, firsts, counts, slots=int(counts.sum()) // 2)

    searchers = np.concatenate([members, smaller])
    skip_from = np.searchsorted(rows.sides[by_side], rows.sides[searchers], side="left")
    skip_to = np.searchsorted(rows.sides[by_side], rows.sides[searchers], side="right")
    skips_nothing = skip_from == skip_to
    skip_from[skips_nothing] = skip_to[skips_nothing] = end
    skip_from[len(by_side) : end] = np.arange(len(by_side), end)
    return _Block(members, int(sketches.sizes[by_size[0]]), lists, searchers, skip_from, skip_to)


@step
def _prefetch_searchers(sketches: Sketches, searchers: Array, at: int) -> None:
    """Start to load what the next two rows need. They lie anywhere in memory."""
    last = len(searchers) - 1
    following, after_that = searchers[min(at + 1, last)], searchers[min(at + 2, last)]
    prefetch(sketches.sizes, after_that)
    prefetch(sketches.token_offsets, after_that)
    prefetch(sketches.bitmap_offsets, after_that)
    for place in range(sketches.token_offsets[following], sketches.token_offsets[following + 1], CHUNK):
        prefetch(sketches.tokens, place)


@step
def _find_in_block(sketches: Sketches, block: _Block, at: int, counter: HitCounter) -> int:
    """Put the rows that searcher `at` may match in `counter.candidates`, and count them."""
    row = block.searchers[at]
    size = sketches.sizes[row]
    needed = hits_needed(size)
    least_partner = max(size, block.smallest)  # of a pair, the smaller row finds the larger
    least_shared = (7 * (size + least_partner) + 16) // 17  # rounded up
    tokens = sketches.tokens[sketches.token_offsets[row] : sketches.token_offsets[row + 1]]
    prefix = tokens[: prefix_length(tokens, size - least_shared + needed)]
    found = find_candidates(block.lists, prefix, needed, block.skip_from[at], block.skip_to[at], counter)
    kept = 0
    for member in counter.candidates[:found]:
        counter.candidates[kept] = block.members[member]
        kept += (member < block.skip_from[at]) | (member >= block.skip_to[at])
    for other in counter.candidates[:kept]:
        prefetch_bitmap(sketches, other)
    return kept


@step
def _beats(state: _State, row: int, other: int, score: float) -> bool:
    return bool(score > state.scores[row] or (score == state.scores[row] and other < state.partners[row]))


@kernel
def _search(rows: _Rows, block: _Block, grouping: bool, counter: HitCounter, state: _State) -> None:
    texts, sketches, sides, kin = rows
    for at in range(len(block.searchers)):
        row, size, mask = block.searchers[at], 0, 0
        _prefetch_searchers(sketches, block.searchers, at)
        for other in counter.candidates[: _find_in_block(sketches, block, at, counter)]:
            ceiling = jaccard_ceiling(sketches, row, other)
            if ceiling < THRESHOLD or sides[row] == sides[other] or kin[row] == kin[other]:
                continue
            if grouping and find(state.partners, row) == find(state.partners, other):
                continue
            if not (grouping or _beats(state, row, other, ceiling) or _beats(state, other, row, ceiling)):
                continue
            if not size:
                size, mask = read_set(texts, row, state.held)
            score = jaccard(texts, other, state.spare, state.held.table, size, mask)
            if score < THRESHOLD:
                continue
            if grouping:
                unite(state.partners, row, other)
                continue
            for one, partner in ((row, other), (other, row)):
                if _beats(state, one, partner, score):
                    state.partners[one], state.scores[one] = partner, score


def _run(texts: Texts, sides: Array, kin: Array, grouping: bool) -> list[_State]:
    rows = _Rows(texts, sketch(texts, np.arange(len(sides)), whole=False), sides, kin)
    by_size = np.argsort(rows.sketches.sizes, kind="stable")
    sizes, token_counts = rows.sketches.sizes[by_size], np.diff(rows.sketches.token_offsets)[by_size]
    cuts = list(_cut_blocks(sizes, token_counts))

    def search(state: _State, first: int, last: int) -> None:
        for start, stop in cuts[first:last]:
            smallest_partner = (7 * sizes[start] + 9) // 10  # rounded up
            large_enough = np.searchsorted(sizes, smallest_partner)
            block = _block(rows, by_size[start:stop], by_size[large_enough:start])
            _search(rows, block, grouping, hit_counter(stop - start), state)

    def state() -> _State:
        return _State(scratch_for(texts), scratch_for(texts), sides.copy(), np.zeros(len(sides)))

    costs = np.array([sizes[start:stop].sum() for start, stop in cuts], np.int64)
    return spread_states(search, costs, state, "Exact join")


def exact_roots(texts: Texts, roots: Array) -> Array:
    """Complete a grouping: afterwards no two near-duplicates have different roots."""
    return merged((state.partners for state in _run(texts, roots, roots, grouping=True)), len(roots))


def closest_partners(texts: Texts, sides: Array, kin: Array) -> tuple[Array, Array]:
    """Each row's closest near-duplicate of another side and kin, and their Jaccard (0 if none)."""
    states = _run(texts, sides, kin, grouping=False)
    partners, scores = np.array([s.partners for s in states]), np.array([s.scores for s in states])
    best = scores.max(axis=0)
    return np.where(scores == best, partners, len(sides)).min(axis=0), best
