"""Finding texts that lie inside other texts, exactly.

A part with 80% of its shingles in a whole has at least h of its 20% + h rarest there. Those are indexed,
each whole looks up all of its own, and a part is verified after h hits.
"""

from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, spread_states, step
from dokima.group.shingles import Scratch, Texts, read_set, scratch_for, slot_of
from dokima.group.sketches import hits_needed, rarest, rarity_levels

MIN_SHINGLES = 50
"""Anything shorter is a stock phrase, which turns up inside unrelated texts."""

# A book holds 80% of the shingles of almost any sentence in its language. So a short part must lie within
# one stretch of a long whole. Stretches overlap by half, which is room for any such part.
_STRETCH_BYTES = 2**15
_SHORT_PART = _STRETCH_BYTES // 8
_LOOKUPS = 256


class _Parts(NamedTuple):
    """In order of size, once they are read."""

    rows: Array
    starts: Array
    sizes: Array
    needed: Array
    shingles: Array
    """Each part's set, rarest first."""


class _Wholes(NamedTuple):
    rows: Array
    texts: Texts
    """Whole n is row 2n of these; the rows between are the gaps."""
    least_part: Array


class _Index(NamedTuple):
    starts: Array
    parts: Array
    fitting: Array
    """By size: how many parts are no larger."""


class _State(NamedTuple):
    wanting: Array
    """By part: the hits that it still needs."""
    candidates: Array
    spans: Array
    partners: Array
    shares: Array
    scratch: Scratch


def _wholes(texts: Texts, rows: Array) -> _Wholes:
    entries = np.column_stack([rows, texts.offsets[rows], texts.offsets[rows + 1], np.zeros_like(rows)])
    long = entries[:, 2] - entries[:, 1] > _STRETCH_BYTES
    entries[long, 3] = _SHORT_PART
    stretches = []
    for row, start, stop, _ in entries[long].tolist():
        # Each cut moves on to the first byte of a character.
        places = range(start, stop - 4, _STRETCH_BYTES // 2)
        cuts = [at + int(np.argmax(texts.data[at : at + 4] >> 6 != 2)) for at in places] + [stop]
        stretches += [(row, low, high, 0) for low, high in zip(cuts, cuts[2:], strict=False)]
    entries = np.vstack([entries, np.array(stretches, np.int64).reshape(-1, 4)])
    entries = entries[np.argsort(entries[:, 0], kind="stable")]
    return _Wholes(
        entries[:, 0].copy(), texts._replace(offsets=entries[:, 1:3].flatten()), entries[:, 3].copy()
    )


@kernel
def _read_parts(texts: Texts, levels: Array, out: _Parts, scratch: Scratch, start: int, stop: int) -> None:
    for part in range(start, stop):
        size, _ = read_set(texts, out.rows[part], scratch)
        if size >= MIN_SHINGLES:
            rarest(scratch, size, size, levels)
            for at in range(size):
                out.shingles[out.starts[part] + at] = scratch.table[at]
            out.sizes[part], out.needed[part] = size, hits_needed(size) + 2


def _parts(texts: Texts, rows: Array) -> _Parts:
    lengths, levels = texts.lengths[rows], rarity_levels(texts)
    blank = np.zeros_like(rows), np.zeros(len(rows), np.uint8), np.empty(lengths.sum(), np.int64)
    parts = _Parts(rows, lengths.cumsum() - lengths, *blank)
    spread_states(
        lambda *block: _read_parts(texts, levels, parts, *block),
        lengths,
        lambda: scratch_for(texts),
        "Indexing",
    )
    order = np.argsort(parts.sizes, kind="stable")[np.count_nonzero(parts.sizes == 0) :]
    return _Parts(rows[order], parts.starts[order], parts.sizes[order], parts.needed[order], parts.shingles)


@kernel
def _list_parts(parts: _Parts, index: _Index, fill: bool) -> None:
    """Count each list; or, once the counts are summed, fill each from its end."""
    mask = len(index.starts) - 2
    for part in range(len(parts.rows) - 1, -1, -1):
        for at in range(parts.sizes[part] // 5 + parts.needed[part]):
            slot = parts.shingles[parts.starts[part] + at] >> 8 & mask
            index.starts[slot] += -1 if fill else 1
            if fill:
                index.parts[index.starts[slot]] = part


@step
def _find_candidates(size: int, parts: _Parts, index: _Index, state: _State) -> int:
    wanting, spans, found = state.wanting, state.spans, 0
    fitting = index.fitting[min(5 * size // 4, len(index.fitting) - 1)]
    for part in range(fitting):
        wanting[part] = parts.needed[part]
    for first in range(0, size if fitting else 0, _LOOKUPS):
        count = 0
        # Looked up together and without a branch, so that their cache misses overlap.
        for shingle in state.scratch.shingles[first : min(size, first + _LOOKUPS)]:
            slot = np.uint64(shingle >> 8 & len(index.starts) - 2)
            start, stop = index.starts[slot], index.starts[slot + np.uint64(1)]
            spans[count, 0], spans[count, 1] = start, stop
            count += (start < stop) & (index.parts[start] < fitting)
        for at in range(count):
            for place in range(spans[at, 0], spans[at, 1]):
                part = index.parts[np.uint64(place)]
                if part >= fitting:
                    break
                left = wanting[part]
                wanting[part] = left - (left > 0)
                if left == 1:
                    state.candidates[found] = part
                    found += 1
    return found


@step
def _share_inside(shingles: Array, table: Array, mask: int) -> float:
    """The share of these shingles that are in the table, or 0 if it is under 80%."""
    missing = 0
    for shingle in shingles:
        missing += table[slot_of(table, mask, shingle)] == 0
        if 5 * missing > len(shingles):
            return 0.0
    return (len(shingles) - missing) / len(shingles)


@kernel
def _search(
    parts: _Parts, wholes: _Wholes, sides: Array, index: _Index, state: _State, start: int, stop: int
) -> None:
    partners, shares, scratch = state.partners, state.shares, state.scratch
    for at in range(start, stop):
        whole = wholes.rows[at]
        size, mask = read_set(wholes.texts, 2 * at, scratch)
        for number in state.candidates[: _find_candidates(size, parts, index, state)]:
            part, shingles = parts.rows[number], parts.shingles[parts.starts[number] :][: parts.sizes[number]]
            if sides[part] == sides[whole] or (shares[0, part] and shares[1, whole]):
                continue
            if wholes.least_part[at] <= len(shingles):
                share = _share_inside(shingles, scratch.table, mask)
                if share and not shares[0, part]:
                    partners[0, part], shares[0, part] = whole, share
                if share and not shares[1, whole]:
                    partners[1, whole], shares[1, whole] = part, share


def containing_partners(texts: Texts, parts: Array, wholes: Array, sides: Array) -> tuple[Array, Array]:
    """Look for the rows `parts` inside those of the rows `wholes` that are on another side.

    Returns partners and the shares contained, which are 0 where there is none. Both have two lines, by
    row: the first whole that contains it, and a part that it contains.
    """
    known, total = _parts(texts, parts), len(sides)
    counts = np.zeros(2 ** min(int(known.sizes.sum() // 8).bit_length(), 24) + 1, np.uint32)
    fitting = np.bincount(known.sizes, minlength=1).cumsum()
    _list_parts(known, _Index(counts, counts, fitting), False)
    index = _Index(counts.cumsum(dtype=np.uint32), np.zeros(int(counts.sum()) + 1, np.uint32), fitting)
    _list_parts(known, index, True)

    def state() -> _State:
        by_part = np.empty_like(known.needed), np.empty_like(known.rows)
        found = np.zeros((2, total), np.int64), np.zeros((2, total))
        return _State(*by_part, np.empty((_LOOKUPS, 2), np.int64), *found, scratch_for(texts))

    stretches = _wholes(texts, wholes)
    states = spread_states(
        lambda *block: _search(known, stretches, sides, index, *block),
        stretches.texts.lengths[::2],
        state,
        "Containment",
    )
    partners, shares = np.array([s.partners for s in states]), np.array([s.shares for s in states])
    first = np.where(shares > 0, partners, total).argmin(axis=0, keepdims=True)
    return np.take_along_axis(partners, first, 0)[0], np.take_along_axis(shares, first, 0)[0]
