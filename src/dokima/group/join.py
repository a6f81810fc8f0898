"""The exact join: every pair at Jaccard 0.7 or more that is not already on one side.

Sets of sizes x >= y match when they share a = 7/17 (x + y) shingles. With all shingles in one order, the
first h shared ones then lie among the first x - a + h of one set and the first y - a + h of the other. So
only these prefixes, the rarest shingles, are indexed and looked up, and a pair is verified after h hits.
"""

from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, spread_states, step
from dokima.group.shingles import THRESHOLD, Scratch, Texts, jaccard, read_set, scratch_for
from dokima.group.sketches import (
    MAX_HITS,
    TOKEN_BITS,
    Sketches,
    hits_needed,
    jaccard_ceiling,
    sketch,
    smallest_partner,
)
from dokima.group.union_find import find, merged, unite

# A token's list has two parts. The second holds the rows of the side that owns most of the list, and that
# side's rows skip it: this keeps a hundred thousand copies of one template linear.
_START, _MIDDLE, _STOP, _OWNER = range(4)


class _Index(NamedTuple):
    order: Array
    """The rows by size. A rank is a position in this order."""
    first_rank: Array
    """By size: the rank of the first row that is at least so large."""
    sides: Array
    kin: Array
    """Rows of one side are no partners, and neither are rows of one kin."""
    lists: Array
    ranks: Array


class _State(NamedTuple):
    hits: Array
    candidates: Array
    spans: Array
    held: Scratch
    spare: Scratch
    partners: Array
    """A forest when grouping; else each row's closest partner."""
    scores: Array


@step
def _indexed_end(sketches: Sketches, row: int) -> int:
    """A row is looked up by larger rows only, so it shares 14/17 of itself and a shorter prefix will do."""
    tokens = sketches.tokens[sketches.token_offsets[row] : sketches.token_offsets[row + 1]]
    size = sketches.sizes[row]
    count = min(size - (14 * size + 16) // 17 + hits_needed(size), len(tokens))
    while count < len(tokens) and tokens[count] >> TOKEN_BITS == tokens[count - 1] >> TOKEN_BITS:
        count += 1
    return int(sketches.token_offsets[row] + count)


@kernel
def _measure_lists(sketches: Sketches, sides: Array, lists: Array) -> int:
    """Count each list, and elect its owner by majority vote. Return the total length."""
    for row in range(len(sides)):
        for token in sketches.tokens[sketches.token_offsets[row] : _indexed_end(sketches, row)]:
            entry = lists[token & len(lists) - 1]
            entry[_STOP] += 1
            entry[_OWNER] = entry[_OWNER] if entry[_MIDDLE] else sides[row]
            entry[_MIDDLE] += 1 if entry[_OWNER] == sides[row] else -1
    total = 0
    for at in range(len(lists)):
        lists[at, _START] = total
        total += lists[at, _STOP]
        lists[at, _MIDDLE] = lists[at, _STOP] = total
    return total


@kernel
def _fill_lists(sketches: Sketches, index: _Index) -> None:
    lists, ranks = index.lists, index.ranks
    for rank in range(len(index.order)):
        row = index.order[rank]
        for token in sketches.tokens[sketches.token_offsets[row] : _indexed_end(sketches, row)]:
            entry = lists[token & len(lists) - 1]
            if entry[_OWNER] == index.sides[row]:
                entry[_MIDDLE] -= 1
                ranks[entry[_MIDDLE]] = rank
            else:
                ranks[entry[_START]] = rank
                entry[_START] += 1
    for at in range(len(lists)):
        lists[at, _START] = lists[at - 1, _STOP] if at else 0
        low, high = np.int64(lists[at, _MIDDLE]), lists[at, _STOP] - 1
        while low < high:  # the owner's part was filled backwards
            ranks[low], ranks[high] = ranks[high], ranks[low]
            low, high = low + 1, high - 1


def _index(sketches: Sketches, sides: Array, kin: Array) -> _Index:
    sizes = sketches.sizes
    order = np.argsort(sizes, kind="stable")
    first_rank = np.append(0, np.bincount(sizes).cumsum())
    lists = np.zeros((2 ** min((len(sketches.tokens) // 12).bit_length(), TOKEN_BITS), 4), np.uint32)
    ranks = np.zeros(_measure_lists(sketches, sides, lists) + 1, np.uint32)
    index = _Index(order, first_rank, sides, kin, lists, ranks)
    _fill_lists(sketches, index)
    return index


@step
def _find_spans(sketches: Sketches, index: _Index, rank: int, needed: int, spans: Array) -> int:
    """Write (start, stop, rank limit) for each stretch of the index that this row must read."""
    row = index.order[rank]
    size, side = sketches.sizes[row], index.sides[row]
    tokens = sketches.tokens[sketches.token_offsets[row] : sketches.token_offsets[row + 1]]
    count = position = 0
    for at in range(len(tokens)):
        position = position if tokens[at] >> TOKEN_BITS == tokens[position] >> TOKEN_BITS else at
        # The later the token, the smaller the overlap that is still possible, and so the partner.
        largest = max(0, min(size, (size - position + needed - 1) * 17 // 7 - size))
        limit = min(rank, index.first_rank[largest + 1])
        entry = index.lists[tokens[at] & len(index.lists) - 1]
        for part in range(2):
            spans[0, count], spans[1, count], spans[2, count] = entry[part], entry[part + 1], limit
            count += (entry[part] < entry[part + 1]) & ((part == 0) | (entry[_OWNER] != side))
    return count


@step
def _find_candidates(sketches: Sketches, index: _Index, rank: int, state: _State) -> int:
    ranks, hits, spans = index.ranks, state.hits, state.spans
    smallest = smallest_partner(sketches.sizes[index.order[rank]])
    needed, lowest = hits_needed(smallest), index.first_rank[smallest]
    count = _find_spans(sketches, index, rank, needed, spans)
    # All the binary searches advance together, so that their cache misses overlap.
    longest = 0
    for at in range(count):
        spans[3, at] = spans[1, at] - spans[0, at]
        longest = max(longest, spans[3, at])
    while longest > 2:
        longest -= longest >> 1
        for at in range(count):
            half = spans[3, at] >> 1
            spans[0, at] += half * (ranks[np.uint64(spans[0, at] + half)] < lowest)
            spans[3, at] -= half
    # Hits count up from a floor that rises with the rank, so they never need clearing.
    floor, found = rank * (MAX_HITS + 2), 0
    enough = floor + needed
    for at in range(count):
        place, stop, limit = spans[0, at], spans[1, at], spans[2, at]
        while place < stop and ranks[np.uint64(place)] < limit:
            other = ranks[np.uint64(place)]
            tally = max(np.int64(hits[other]), np.int64(floor)) + 1
            hits[other] = min(tally, enough)
            if tally == enough and other >= lowest:
                state.candidates[found] = index.order[other]
                found += 1
            place += 1
    return found


@step
def _beats(state: _State, row: int, other: int, score: float) -> bool:
    return bool(score > state.scores[row] or (score == state.scores[row] and other < state.partners[row]))


@kernel
def _join(
    texts: Texts, sketches: Sketches, index: _Index, grouping: bool, state: _State, start: int, stop: int
) -> None:
    for rank in range(start, stop):
        row, size, mask = index.order[rank], 0, 0
        for at in range(_find_candidates(sketches, index, rank, state)):
            other = state.candidates[at]
            if index.sides[row] == index.sides[other] or index.kin[row] == index.kin[other]:
                continue
            if grouping and find(state.partners, row) == find(state.partners, other):
                continue
            ceiling = jaccard_ceiling(sketches, row, other)
            if ceiling < THRESHOLD:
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
    sketches = sketch(texts)
    index = _index(sketches, sides, kin)
    count, longest = len(sides), int(np.diff(sketches.token_offsets).max(initial=0))

    def state() -> _State:
        hits, candidates = np.zeros(count, np.uint32), np.empty(count, np.int64)
        spans = np.empty((4, 2 * longest + 1), np.int64)
        scratch = scratch_for(texts), scratch_for(texts)
        return _State(hits, candidates, spans, *scratch, sides.copy(), np.zeros(count))

    return spread_states(
        lambda *block: _join(texts, sketches, index, grouping, *block),
        sketches.sizes[index.order],
        state,
        "Exact join",
    )


def exact_roots(texts: Texts, roots: Array) -> Array:
    """Complete a grouping: afterwards no two near-duplicates have different roots."""
    return merged((state.partners for state in _run(texts, roots, roots, grouping=True)), len(roots))


def closest_partners(texts: Texts, sides: Array, kin: Array) -> tuple[Array, Array]:
    """Each row's closest near-duplicate of another side and kin, and their Jaccard (0 if none)."""
    states = _run(texts, sides, kin, grouping=False)
    partners, scores = np.array([s.partners for s in states]), np.array([s.scores for s in states])
    best = scores.max(axis=0)
    return np.where(scores == best, partners, len(sides)).min(axis=0), best
