"""Finding texts that lie inside other texts, exactly.

A part with 80% of its shingles in a whole has at least h of its 20% + h rarest there. Those are indexed,
each whole looks up all of its own, and a part is verified after h hits.
"""

from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, spread_states
from dokima.group.shingles import Scratch, Texts, read_set, scratch_for, slot_of
from dokima.group.sketches import LEVELS, hits_needed, rarest, rarity_levels

MIN_SHINGLES = 50
"""Anything shorter is a stock phrase, which turns up inside unrelated texts."""


class _Parts(NamedTuple):
    shingles: Array
    """Each part's set, rarest first."""
    offsets: Array
    needed: Array


class _Index(NamedTuple):
    starts: Array
    parts: Array


class _State(NamedTuple):
    hits: Array
    candidates: Array
    partners: Array
    shares: Array
    scratch: Scratch


@kernel
def _read_parts(texts: Texts, levels: Array, out: _Parts, scratch: Scratch, tally: Array) -> None:
    for part in range(len(out.needed)):
        size, _ = read_set(texts, part, scratch)
        size = size if size >= MIN_SHINGLES else 0
        start = out.offsets[part]
        out.offsets[part + 1] = start + rarest(
            scratch.shingles, size, size, levels, tally, out.shingles[start:]
        )
        out.needed[part] = 2 * hits_needed(size)


@kernel
def _list_parts(parts: _Parts, index: _Index, fill: bool) -> None:
    """Count each list; or, once the counts are summed, fill each from its end."""
    mask = len(index.starts) - 2
    for part in range(len(parts.needed)):
        shingles = parts.shingles[parts.offsets[part] : parts.offsets[part + 1]]
        for shingle in shingles[: len(shingles) // 5 + parts.needed[part]]:
            slot = shingle >> 8 & mask
            index.starts[slot] += -1 if fill else 1
            if fill:
                index.parts[index.starts[slot]] = part


@kernel
def _share_inside(shingles: Array, table: Array, mask: int) -> float:
    """The share of these shingles that are in the table, or 0 if it is under 80%."""
    missing = 0
    for shingle in shingles:
        missing += table[slot_of(table, mask, shingle)] == 0
        if 5 * missing > len(shingles):
            return 0.0
    return (len(shingles) - missing) / len(shingles)


@kernel
def _search(texts: Texts, parts: _Parts, index: _Index, state: _State, start: int, stop: int) -> None:
    hits, candidates, partners, shares, scratch = state
    for whole in range(start + len(hits), stop + len(hits)):
        size, mask = read_set(texts, whole, scratch)
        floor, found = whole << 32, 0  # hits count up from a rising floor, so they never need clearing
        for shingle in scratch.shingles[:size]:
            slot = np.uint64(shingle >> 8 & len(index.starts) - 2)
            for place in range(index.starts[slot], index.starts[slot + np.uint64(1)]):
                part = index.parts[np.uint64(place)]
                hits[part] = max(hits[part], floor) + 1
                if hits[part] == floor + parts.needed[part]:
                    candidates[found] = part
                    found += 1
        for part in candidates[:found]:
            if shares[part] and shares[whole]:
                continue
            share = _share_inside(
                parts.shingles[parts.offsets[part] : parts.offsets[part + 1]], scratch.table, mask
            )
            for one, partner in ((part, whole), (whole, part)):
                if share and not shares[one]:
                    partners[one], shares[one] = partner, share


def containing_partners(texts: Texts, count: int) -> tuple[Array, Array]:
    """The first `count` rows are the parts and the rest the wholes.

    Returns for each part the first whole that contains it, for each whole a part that it contains, and
    the share contained, which is 0 for a row without a partner.
    """
    lengths = texts.lengths
    parts = _Parts(
        np.empty(texts.offsets[count], np.int64), np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    )
    _read_parts(texts, rarity_levels(texts), parts, scratch_for(texts), np.empty(LEVELS, np.int64))
    counts = np.zeros(2 ** int(parts.offsets[-1] // 4).bit_length() + 1, np.uint32)
    _list_parts(parts, _Index(counts, counts), False)
    index = _Index(counts.cumsum(dtype=np.uint32), np.empty(counts.sum(), np.uint32))
    _list_parts(parts, index, True)

    def state() -> _State:
        hits, candidates = np.zeros(count, np.int64), np.empty(count, np.int64)
        return _State(hits, candidates, np.zeros_like(lengths), np.zeros(len(lengths)), scratch_for(texts))

    states = spread_states(
        lambda *block: _search(texts, parts, index, *block), lengths[count:], state, "Containment"
    )
    partners, shares = np.array([s.partners for s in states]), np.array([s.shares for s in states])
    first = np.where(shares > 0, partners, len(lengths)).argmin(axis=0), np.arange(len(lengths))
    return partners[first], shares[first]
