"""MinHash with k=128: quickly proposes most near-duplicate pairs, each of which is then verified."""

from typing import NamedTuple

import numpy as np

from dokima.core.arrays import distinct
from dokima.group.compiled import Array, kernel, spread_states, step
from dokima.group.shingles import (
    BASE,
    THRESHOLD,
    Scratch,
    Texts,
    hash_shingles,
    jaccard,
    mix,
    read_codes,
    read_set,
    scratch_for,
)
from dokima.group.union_find import find, merged, unite

# 32 bands of 4: a pair at Jaccard 0.7 shares a bucket with probability 1 - (1 - 0.7**4)**32 > 0.999.
BANDS, _BAND_WIDTH = 32, 4
BINS = BANDS * _BAND_WIDTH
_EMPTY = 2**62
_LOW = 0xFFFFFFFF
_BIN_SHIFT = 57  # leaves the top 7 bits of a hash, which choose one of the 128 bins


class Signatures(NamedTuple):
    keys: Array
    """By band and row: the bucket."""
    fingerprints: Array
    """By row: a hash of the normalised text."""

    @classmethod
    def empty(cls, rows: int) -> "Signatures":
        return cls(np.empty((BANDS, rows), np.uint32), np.empty(rows, np.int64))


@step
def fill_bins(shingles: Array, count: int, bins: Array, own: Array) -> None:
    """One-permutation hashing: each shingle falls in one bin, which keeps its least. One hash, not 128.

    An empty bin borrows from the first filled one in a fixed order, so two texts still agree on any bin
    with a probability equal to their Jaccard.
    """
    for at in range(BINS):
        own[at] = _EMPTY
    for at in range(count):
        slot = (shingles[at] >> _BIN_SHIFT) & (BINS - 1)
        own[slot] = min(own[slot], shingles[at] & _LOW)
    for at in range(BINS):
        bins[at] = own[at + BINS] = own[at]  # twice over, so that a shifted read need not wrap
    turn, highest = 0, _EMPTY
    while highest >= _EMPTY:
        turn, highest = turn + 1, 0
        triangular = turn * (turn + 1) // 2  # these, times any odd number, reach every bin
        shift = (37 * triangular) % BINS
        for at in range(BINS):
            borrowed = own[at + shift] | (turn << 32)  # loses to anything from an earlier turn
            bins[at] = min(bins[at], borrowed)
            highest = max(highest, bins[at])


@kernel
def _sign(texts: Texts, out: Signatures, scratch: Scratch, start: int, stop: int) -> None:
    codes, shingles, spare = scratch
    bins, own = spare[:BINS], spare[BINS:]
    for row in range(start, stop):
        count = hash_shingles(codes, read_codes(texts, row, codes), shingles)
        fingerprint = 0
        for at in range(count):
            fingerprint += mix(shingles[at] + at)
        out.fingerprints[row] = fingerprint
        fill_bins(shingles, count, bins, own)
        for band in range(BANDS):
            key = 0
            for at in range(_BAND_WIDTH):
                key = (key + bins[at * BANDS + band]) * BASE
            bins[band] = key >> 32
        for band in range(BANDS):
            out.keys[band, row] = bins[band]


def sign(texts: Texts) -> Signatures:
    lengths = texts.lengths
    out = Signatures.empty(len(lengths))
    spread_states(lambda *block: _sign(texts, out, *block), lengths, lambda: scratch_for(texts), "MinHash")
    return out


def _band_pairs(keys: Array, order: Array) -> Array:
    """Neighbours in a band's buckets, as `lower row << 32 | higher row`. All pairs would be quadratic."""
    entries = (keys[order].astype(np.int64) << 32) | np.arange(len(order))
    entries.sort()  # several times faster than a stable argsort
    buckets, places = entries >> 32, entries & _LOW
    at = np.flatnonzero(buckets[1:] == buckets[:-1])
    ones, others = order[places[at]], order[places[at + 1]]
    pairs: Array = (np.minimum(ones, others) << 32) | np.maximum(ones, others)
    return pairs


def candidate_pairs(signatures: Signatures, bands: int = BANDS) -> tuple[Array, Array]:
    # In the order of fingerprints, who is whose neighbour depends on content alone.
    order = np.argsort(signatures.fingerprints, kind="stable")
    pairs = distinct(np.concatenate([_band_pairs(keys, order) for keys in signatures.keys[:bands]]))
    return pairs >> 32, pairs & _LOW


@kernel
def _verify(
    texts: Texts, ones: Array, others: Array, state: tuple[Array, Scratch, Scratch], start: int, stop: int
) -> None:
    forest, held, spare = state
    loaded, size, mask = -1, 0, 0
    for at in range(start, stop):
        one, other = ones[at], others[at]
        if find(forest, one) != find(forest, other):
            if one != loaded:
                size, mask = read_set(texts, one, held)
                loaded = one
            if jaccard(texts, other, spare, held.table, size, mask) >= THRESHOLD:
                unite(forest, one, other)


def verified_roots(texts: Texts, ones: Array, others: Array) -> Array:
    """Each row's root, after joining those of the pairs that really are near-duplicates."""
    lengths = texts.lengths
    states = spread_states(
        lambda *block: _verify(texts, ones, others, *block),
        lengths[others],
        lambda: (np.arange(len(lengths)), scratch_for(texts), scratch_for(texts)),
        "Verifying pairs",
    )
    return merged((state[0] for state in states), len(lengths))


def minhash_roots(texts: Texts, signatures: Signatures, bands: int = BANDS) -> Array:
    return verified_roots(texts, *candidate_pairs(signatures, bands))
