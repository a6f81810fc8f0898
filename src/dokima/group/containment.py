"""Finding texts that lie inside other texts, exactly.

A part with 80% of its shingles in a whole has at least h of its 20% + h rarest there. Those are indexed, and
each whole looks up all of its own. After h hits the part's other tokens are tried, and then its shingles.
"""

from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, spread_states, step
from dokima.group.index import MAX_HITS, HitCounter, Index, build_index, find_candidates, hit_counter, hits_of
from dokima.group.intrinsics import prefetch
from dokima.group.shingles import Scratch, Texts, count_shared, read_set, scratch_for
from dokima.group.sketches import sketch, token_bits

MIN_SHINGLES = 50
"""Anything shorter is a stock phrase, which turns up inside unrelated texts."""

# A book holds 80% of the shingles of almost any sentence in its language. So a short part must lie within
# one stretch of a long whole. Stretches overlap by half, which is room for any such part.
_STRETCH_BYTES = 2**15
_SHORT_PART = _STRETCH_BYTES // 8

_LEAST_HITS = 7  # one rare word gives about six
_SHINGLES_PER_FURTHER_HIT = 50
_MOST_HITS = 64
_PRESENCE_SLOTS = 2**16
_TOKENS_AT_ONCE = 16
_TOKENS_PER_HIT = 3  # about as many as must be tried, to find a missing one for each hit


class _Parts(NamedTuple):
    """In order of size."""

    rows: Array
    sizes: Array
    needed: Array
    """The hits that make it worth a look."""
    firsts: Array
    """Where its tokens begin, rarest first."""
    tokens: Array
    lists: Index
    fitting: Array
    """By size: how many parts are no larger."""


class _Wholes(NamedTuple):
    rows: Array
    texts: Texts
    """Whole n is row 2n of these; the rows between are the gaps."""
    least_part: Array


class _State(NamedTuple):
    counter: HitCounter
    whole: Scratch
    part: Scratch
    present: Array
    """By the low bits of a token: whether the whole has such a one."""
    partners: Array
    shares: Array


def _stretches(data: Array, start: int, stop: int) -> list[tuple[int, int]]:
    cuts = []
    for at in range(start, stop - 4, _STRETCH_BYTES // 2):
        starts_character = (data[at : at + 4] & 0b11000000) != 0b10000000
        cuts.append(at + int(starts_character.argmax()))
    cuts.append(stop)
    return list(zip(cuts, cuts[2:], strict=False))


def _wholes(texts: Texts, rows: Array) -> _Wholes:
    """Each row as it is, and a long one in stretches too."""
    starts, stops = texts.offsets[rows], texts.offsets[rows + 1]
    long = stops - starts > _STRETCH_BYTES
    stretches = [
        (row, start, stop, 0)
        for row in rows[long].tolist()
        for start, stop in _stretches(texts.data, texts.offsets[row], texts.offsets[row + 1])
    ]
    entries = np.column_stack([rows, starts, stops, np.where(long, _SHORT_PART, 0)])
    entries = np.vstack([entries, np.array(stretches, np.int64).reshape(-1, 4)])
    entries = entries[np.argsort(entries[:, 0], kind="stable")]
    bounds = entries[:, 1:3].flatten()
    return _Wholes(entries[:, 0].copy(), texts._replace(offsets=bounds), entries[:, 3].copy())


def _parts(texts: Texts, rows: Array) -> _Parts:
    sketches = sketch(texts, rows, whole=True)
    order = np.argsort(sketches.sizes, kind="stable")
    order = order[sketches.sizes[order] >= MIN_SHINGLES]
    sizes, firsts = sketches.sizes[order], sketches.token_offsets[order]
    needed = np.minimum(_LEAST_HITS + sizes // _SHINGLES_PER_FURTHER_HIT, _MOST_HITS)
    indexed = sizes // 5 + needed
    index = build_index(sketches.tokens, firsts, indexed, slots=int(indexed.sum()))
    fitting = np.bincount(sizes, minlength=1).cumsum()
    return _Parts(rows[order], sizes, needed.astype(np.uint8), firsts, sketches.tokens, index, fitting)


@step
def _find_parts(parts: _Parts, tokens: Array, fitting: int, sides: Array, counter: HitCounter) -> int:
    """Put those of the first `fitting` parts that have enough hits in the candidates, and count them."""
    least, kept = int(np.int64(parts.needed[0])), 0
    found = find_candidates(parts.lists, tokens, least, fitting, parts.lists.size, counter)
    for number in counter.candidates[:found]:
        counter.candidates[kept] = number
        kept += (hits_of(counter, number) >= parts.needed[number]) & (number < fitting)
    for number in counter.candidates[:kept]:
        prefetch(parts.firsts, number)
        prefetch(parts.sizes, number)
        prefetch(parts.rows, number)
    for number in counter.candidates[:kept]:
        untried = parts.firsts[number] + parts.sizes[number] // 5 + parts.needed[number]
        for ahead in range(0, _TOKENS_PER_HIT * hits_of(counter, number), _TOKENS_AT_ONCE):
            prefetch(parts.tokens, untried + ahead)
        prefetch(sides, parts.rows[number])
    return kept


@step
def _may_lie_inside(parts: _Parts, number: int, hits: int, present: Array) -> bool:
    """Count on, from the indexed tokens that had no hit, until over a fifth of the part is missing."""
    size, first = parts.sizes[number], parts.firsts[number]
    indexed = size // 5 + parts.needed[number]
    missing, tried = (indexed - hits, indexed) if hits < MAX_HITS else (0, 0)
    while missing <= size // 5 and tried < size:
        for token in parts.tokens[first + tried : first + min(size, tried + _TOKENS_AT_ONCE)]:
            missing += 1 - present[token & (_PRESENCE_SLOTS - 1)]
        tried += _TOKENS_AT_ONCE
    return bool(missing <= size // 5)


@step
def _mark(present: Array, tokens: Array, value: int) -> None:
    for token in tokens:
        present[token & (_PRESENCE_SLOTS - 1)] = value


@kernel
def _search(
    texts: Texts, parts: _Parts, wholes: _Wholes, sides: Array, state: _State, start: int, stop: int
) -> None:
    partners, shares, counter = state.partners, state.shares, state.counter
    for at in range(start, stop):
        whole = wholes.rows[at]
        size, mask = read_set(wholes.texts, 2 * at, state.whole)
        fitting = parts.fitting[min(5 * size // 4, len(parts.fitting) - 1)]
        if not fitting:
            continue
        tokens = state.whole.codes[:size]  # the characters are no longer needed
        for place in range(size):
            tokens[place] = token_bits(state.whole.shingles[place])
        _mark(state.present, tokens, 1)
        for number in counter.candidates[: _find_parts(parts, tokens, fitting, sides, counter)]:
            part, hits = parts.rows[number], hits_of(counter, number)
            if sides[part] == sides[whole] or (shares[1, whole] and shares[0, part]):
                continue
            if parts.sizes[number] < wholes.least_part[at]:
                continue
            if not _may_lie_inside(parts, number, hits, state.present):
                continue
            shared, part_size = count_shared(texts, part, state.part, state.whole.table, mask)
            if 5 * shared < 4 * part_size:
                continue
            if not shares[0, part]:
                partners[0, part], shares[0, part] = whole, shared / part_size
            if not shares[1, whole]:
                partners[1, whole], shares[1, whole] = part, shared / part_size
        _mark(state.present, tokens, 0)


def containing_partners(texts: Texts, parts: Array, wholes: Array, sides: Array) -> tuple[Array, Array]:
    """Look for the rows `parts` inside those of the rows `wholes` that are on another side.

    Returns partners and the shares contained, which are 0 where there is none. Both have two lines, by
    row: the first whole that contains it, and a part that it contains.
    """
    indexed, stretches, total = _parts(texts, parts), _wholes(texts, wholes), len(sides)

    def state() -> _State:
        return _State(
            counter=hit_counter(indexed.lists.size),
            whole=scratch_for(texts),
            part=scratch_for(texts),
            present=np.zeros(_PRESENCE_SLOTS, np.uint8),
            partners=np.zeros((2, total), np.int64),
            shares=np.zeros((2, total)),
        )

    states = spread_states(
        lambda *block: _search(texts, indexed, stretches, sides, *block),
        stretches.texts.lengths[::2],
        state,
        "Containment",
    )
    partners, shares = np.array([s.partners for s in states]), np.array([s.shares for s in states])
    # Of what the threads found for a row, the lowest partner stands.
    first = np.where(shares > 0, partners, total).argmin(axis=0, keepdims=True)
    return np.take_along_axis(partners, first, 0)[0], np.take_along_axis(shares, first, 0)[0]
