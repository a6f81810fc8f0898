"""An inverted index from tokens to the members that hold them, and counting a row's hits in it.

Both exact searches spend most of their time here. Tokens that fall in one slot share a list, so a count of
hits may be too high, but never too low.
"""

from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, step
from dokima.group.intrinsics import CHUNK, copy_chunk, prefetch

TOKEN_BITS = 24
"""The low bits of a token, which are those of its shingle's hash."""
MAX_HITS = 255
"""Counts stop here."""

_LOOKUPS = 256  # made together, so that their cache misses overlap
_SPANS_AHEAD, _CHUNKS_AHEAD, _HITS_AHEAD = 12, 8, 32  # how far prefetching runs before reading
_GATHERED = 1024
_START, _STOP, _LIMIT = range(3)
_LAST_FLOOR = 2**16 - 1 - MAX_HITS


class Index(NamedTuple):
    starts: Array
    """By slot: where its list begins in `members`. It ends where the next begins."""
    members: Array
    """The lists, end to end, each in ascending order."""
    size: int


class HitCounter(NamedTuple):
    """One thread's room for counting."""

    hits: Array
    """By member. They count up from a floor that rises with each row, and so seldom need clearing."""
    floor: Array
    spans: Array
    gathered: Array
    candidates: Array


@step
def _slot(index: Index, token: int) -> np.uint64:
    slots = len(index.starts) - 1
    return np.uint64(token & (slots - 1))


@kernel
def _fill(index: Index, tokens: Array, firsts: Array, counts: Array) -> None:
    starts = index.starts
    for member in range(index.size):
        for token in tokens[firsts[member] : firsts[member] + counts[member]]:
            starts[_slot(index, token)] += 1
    total = 0
    for at in range(len(starts)):
        total += starts[at]
        starts[at] = total
    # Each list is filled from its end, which leaves `starts` at its beginning.
    for member in range(index.size - 1, -1, -1):
        for token in tokens[firsts[member] : firsts[member] + counts[member]]:
            slot = _slot(index, token)
            starts[slot] -= 1
            index.members[starts[slot]] = member


def build_index(tokens: Array, firsts: Array, counts: Array, slots: int) -> Index:
    """Member n holds `counts[n]` tokens from `firsts[n]` on. `slots` is rounded up to a power of two."""
    starts = np.zeros(2 ** min(slots.bit_length(), TOKEN_BITS) + 1, np.uint32)
    index = Index(starts, np.zeros(counts.sum() + CHUNK, np.uint32), len(firsts))
    _fill(index, tokens, firsts, counts)
    return index


def hit_counter(members: int) -> HitCounter:
    return HitCounter(
        hits=np.zeros(members, np.uint16),
        floor=np.zeros(1, np.int64),
        spans=np.empty((2 * _LOOKUPS, 3), np.int64),
        gathered=np.zeros(_GATHERED + CHUNK + _HITS_AHEAD, np.uint32),
        candidates=np.empty(members, np.int64),
    )


@step
def _first_from(members: Array, start: int, stop: int, least: int) -> int:
    """Where a list's members reach `least`, by binary search."""
    while start < stop:
        middle = (start + stop) // 2
        if members[middle] < least:
            start = middle + 1
        else:
            stop = middle
    return start


@step
def _list_of(index: Index, token: int) -> tuple[int, int]:
    """Where the token's list starts and stops. An empty one is put at 0, which is always in the cache."""
    slot = _slot(index, token)
    start, stop = np.int64(index.starts[slot]), np.int64(index.starts[slot + np.uint64(1)])
    return int(start * (start < stop)), int(stop * (start < stop))


@step
def _find_spans(index: Index, tokens: Array, skip_from: int, skip_to: int, spans: Array) -> int:
    """Write the start, the stop and a limit on members for each stretch of a list that is to be read."""
    for token in tokens:
        prefetch(index.starts, _slot(index, token))
    for token in tokens:
        start, _ = _list_of(index, token)
        prefetch(index.members, start)
        prefetch(index.members, start + CHUNK - 1)
    count = 0
    for token in tokens:
        start, stop = _list_of(index, token)
        resume = _first_from(index.members, start, stop, skip_to) if skip_to < index.size else stop
        # Always written but only sometimes kept, since a branch here could not be predicted.
        spans[count, _START], spans[count, _STOP], spans[count, _LIMIT] = start, resume, skip_from
        count += (start < resume) & (index.members[np.uint64(start)] < skip_from)
        if resume < stop:
            spans[count, _START], spans[count, _STOP], spans[count, _LIMIT] = resume, stop, index.size
            count += 1
    return count


@step
def _count(counter: HitCounter, gathered: int, needed: int, found: int) -> int:
    """Add a hit for each gathered member. Return how many candidates there are now."""
    hits, floor = counter.hits, counter.floor[0]
    for at in range(gathered):
        prefetch(hits, counter.gathered[np.uint64(at + _HITS_AHEAD)])
        member = counter.gathered[np.uint64(at)]
        count = max(np.int64(hits[member]), floor) + 1
        hits[member] = min(count, floor + MAX_HITS)
        if count == floor + needed:
            counter.candidates[found] = member
            found += 1
    return found


@step
def find_candidates(
    index: Index, tokens: Array, needed: int, skip_from: int, skip_to: int, counter: HitCounter
) -> int:
    """Put the members with `needed` hits or more in `counter.candidates`, and return how many they are.

    Those from `skip_from` up to `skip_to` are not wanted, though a few of them may turn up.
    """
    counter.floor[0] += MAX_HITS
    if counter.floor[0] > _LAST_FLOOR:
        counter.floor[0] = 0
        for member in range(len(counter.hits)):
            counter.hits[member] = 0
    # Lists are gathered and then counted in one long loop. Most are copied in one step, with no branch.
    members, spans = index.members, counter.spans
    gathered = found = 0
    for first in range(0, len(tokens), _LOOKUPS):
        count = _find_spans(index, tokens[first : first + _LOOKUPS], skip_from, skip_to, spans)
        for span in range(count):
            later = min(span + _SPANS_AHEAD, count - 1)
            for chunk in range(2, _CHUNKS_AHEAD + 1):
                prefetch(members, min(spans[later, _START] + chunk * CHUNK, spans[later, _STOP]))
            place, stop, limit = spans[span, _START], spans[span, _STOP], spans[span, _LIMIT]
            while place < stop and members[np.uint64(place)] < limit:
                prefetch(members, min(place + _CHUNKS_AHEAD * CHUNK, stop))
                copy_chunk(members, place, counter.gathered, gathered)
                gathered += min(CHUNK, stop - place)
                place += CHUNK
                if gathered >= _GATHERED:
                    found, gathered = _count(counter, gathered, needed, found), 0
    return _count(counter, gathered, needed, found)


@step
def hits_of(counter: HitCounter, candidate: int) -> int:
    return int(counter.hits[candidate] - counter.floor[0])
