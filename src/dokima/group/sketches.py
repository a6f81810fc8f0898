"""What the exact join keeps of each row: its size, its rarest shingles and a parity bitmap.

Both only ever rule pairs out. Hash collisions in them let more pairs through to be verified, never fewer.
"""

from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, spread, step
from dokima.group.shingles import Scratch, Texts, hash_shingles, read_codes, read_set, scratch_for

_LEVELS = 256
MAX_HITS = 62
TOKEN_BITS = 24
_RARITY_MASK = 2**20 - 1  # a table that stays in the processor's cache
_SAMPLE_BYTES = 2**22


class Sketches(NamedTuple):
    sizes: Array
    tokens: Array
    """Each row's prefix, rarest first, as `level << 24 | 24 bits of the shingle`."""
    token_offsets: Array
    bitmaps: Array
    bitmap_offsets: Array


@kernel
def _count_shingles(texts: Texts, step: int, scratch: Scratch, counts: Array) -> None:
    for row in range(0, len(texts.offsets) - 1, step):
        length = read_codes(texts, row, scratch.codes)
        for at in range(hash_shingles(scratch.codes, length, scratch.shingles)):
            counts[scratch.shingles[at] >> 40 & _RARITY_MASK] += 1


def rarity_levels(texts: Texts) -> Array:
    """One order of all shingles, rarest first. Any order is correct, so a sample of the rows will do."""
    counts = np.ones(_RARITY_MASK + 1, np.float32)
    _count_shingles(texts, min(1 + len(texts.data) // _SAMPLE_BYTES, 13), scratch_for(texts), counts)
    # The fraction spreads the many shingles of equal count over several levels.
    counts.reshape(-1, 16)[:] += np.arange(16, dtype=np.float32) / 16
    levels: Array = np.minimum(14 * np.log2(counts), _LEVELS - 1).astype(np.uint8)
    return levels


@step
def level_of(levels: Array, shingle: int) -> int:
    return int(levels[shingle >> 40 & _RARITY_MASK])


@step
def rarest(scratch: Scratch, size: int, wanted: int, levels: Array) -> int:
    """Put the `wanted` rarest of a row's shingles in its table, by level, and return how many that is.

    Any that tie with the last are included, so shingles need no order within a level.
    """
    tally, shingles, out = scratch
    for level in range(_LEVELS):
        tally[level] = 0
    for at in range(size):
        tally[level_of(levels, shingles[at])] += 1
    count = cut = 0
    while count < min(wanted, size):
        tally[cut], count = count, count + tally[cut]
        cut += 1
    kept = 0
    for at in range(size):  # gathered first, because a branch here could not be predicted
        out[np.uint64(size + kept)] = shingles[at]
        kept += level_of(levels, shingles[at]) < cut
    for shingle in out[size : size + kept]:
        out[np.uint64(tally[level_of(levels, shingle)])] = shingle
        tally[level_of(levels, shingle)] += 1
    return count


@step
def hits_needed(size: int) -> int:
    """Prefixes are lengthened by this much, so that a match must share this many tokens and not just one."""
    return min(1 + min(size // 8, 5) + size // 40, MAX_HITS)


@step
def smallest_partner(size: int) -> int:
    """Also the least overlap with any partner: 0.7 of the size, rounded up."""
    return (7 * size + 9) // 10


@kernel
def _sketch(texts: Texts, levels: Array, out: Sketches, scratch: Scratch, start: int, stop: int) -> None:
    tokens = words = 0
    for row in range(start, stop):
        size, _ = read_set(texts, row, scratch)
        wanted = size - smallest_partner(size) + hits_needed(size)
        count = rarest(scratch, size, wanted, levels)
        for at in range(count):
            shingle = scratch.table[at]
            out.tokens[tokens + at] = level_of(levels, shingle) << TOKEN_BITS | shingle >> 8 & 0xFFFFFF
        # A power of two, so that a longer bitmap folds onto a shorter; 3 to 6 bits a shingle.
        width = 1
        while 64 * width < 3 * size:
            width *= 2
        for at in range(size):
            shingle = scratch.shingles[at]
            out.bitmaps[np.uint64(words + (shingle >> 32 & width - 1))] ^= 1 << (shingle >> 1 & 63)
        tokens, words = tokens + count, words + width
        out.sizes[row - start] = size
        out.token_offsets[row - start] = count
        out.bitmap_offsets[row - start] = width


def sketch(texts: Texts) -> Sketches:
    levels = rarity_levels(texts)
    kinds = (np.int64, np.uint32, np.int64, np.int64, np.int64)

    def sketch_block(scratch: Scratch, start: int, stop: int) -> tuple[Array, ...]:
        rows, room = stop - start, int(texts.offsets[stop] - texts.offsets[start])
        shapes = (rows, room + rows, rows, room // 10 + 2 * rows, rows)
        out = Sketches(*map(np.zeros, shapes, kinds))
        _sketch(texts, levels, out, scratch, start, stop)
        sizes, tokens, counts, bitmaps, widths = out
        return sizes, tokens[: counts.sum()], counts, bitmaps[: widths.sum()], widths

    # Byte arrays grow in place, where concatenating would hold everything twice.
    buffers = [bytearray() for _ in kinds]
    for block in spread(sketch_block, texts.lengths, lambda: scratch_for(texts), "Sketching"):
        for buffer, part in zip(buffers, block, strict=True):
            buffer += part.data
    sizes, tokens, counts, bitmaps, widths = (
        np.frombuffer(b, k) for b, k in zip(buffers, kinds, strict=True)
    )
    return Sketches(sizes, tokens, np.append(0, counts.cumsum()), bitmaps, np.append(0, widths.cumsum()))


@step
def _bits_set(word: np.uint64) -> np.uint64:
    """LLVM knows this idiom, and emits one instruction."""
    word -= word >> np.uint64(1) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + (word >> np.uint64(2) & np.uint64(0x3333333333333333))
    word = word + (word >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return word * np.uint64(0x0101010101010101) >> np.uint64(56)


@step
def jaccard_ceiling(sketches: Sketches, larger: int, smaller: int) -> float:
    """Each bit in which two bitmaps differ needs a shingle that only one of the rows has."""
    offsets = sketches.bitmap_offsets
    wide = sketches.bitmaps[offsets[larger] : offsets[larger + 1]]
    narrow = sketches.bitmaps[offsets[smaller] : offsets[smaller + 1]]
    apart, width = np.int64(0), len(narrow)
    if len(wide) == width:
        for at in range(width):
            apart += np.int64(_bits_set(np.uint64(wide[at] ^ narrow[at])))
    else:  # sizes within 0.7 of each other: twice as wide
        for at in range(width):
            apart += np.int64(_bits_set(np.uint64(wide[at] ^ wide[at + width] ^ narrow[at])))
    total = sketches.sizes[larger] + sketches.sizes[smaller]
    return float((total - apart) / (total + apart))
