"""What the exact searches keep of each row: its size, its rarest shingles and a parity bitmap.

They only ever rule pairs out. Hash collisions in them let more pairs through to be verified, never fewer.
"""

from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, spread, step
from dokima.group.growing import Growing
from dokima.group.index import TOKEN_BITS
from dokima.group.intrinsics import CHUNK, prefetch
from dokima.group.shingles import Scratch, Texts, hash_shingles, read_codes, read_set, scratch_for

_LEVELS = 256
_LEVELS_PER_DOUBLING = 14
_SAMPLE_BYTES, _SPARSEST_SAMPLE = 2**22, 13
_SAMPLED_PER_SLOT, _FEWEST_SLOTS, _MOST_SLOTS = 4, 2**10, 2**20  # the table should stay in the cache
_MOST_HITS_NEEDED = 62
_WORD_BITS, _LEAST_BITS_PER_SHINGLE = 64, 3


class Sketches(NamedTuple):
    sizes: Array
    tokens: Array
    """Each row's shingles, rarest first, as `level << 24 | 24 bits of the shingle`."""
    token_offsets: Array
    bitmaps: Array
    bitmap_offsets: Array


@step
def _rarity_slot(table: Array, shingle: int) -> np.uint64:
    return np.uint64((shingle >> 40) & (len(table) - 1))


@kernel
def _count_shingles(texts: Texts, stride: int, scratch: Scratch, counts: Array) -> None:
    for row in range(0, len(texts.offsets) - 1, stride):
        length = read_codes(texts, row, scratch.codes)
        for at in range(hash_shingles(scratch.codes, length, scratch.shingles)):
            counts[_rarity_slot(counts, scratch.shingles[at])] += 1


def _rarity_levels(texts: Texts) -> Array:
    """One order of all shingles, rarest first. Any order is correct, so a sample of the rows will do."""
    stride = min(1 + len(texts.data) // _SAMPLE_BYTES, _SPARSEST_SAMPLE)
    slots = 2 ** (len(texts.data) // stride // _SAMPLED_PER_SLOT).bit_length()
    counts = np.ones(min(max(slots, _FEWEST_SLOTS), _MOST_SLOTS), np.float32)
    _count_shingles(texts, stride, scratch_for(texts), counts)
    # A fraction spreads the many shingles of equal count over several levels.
    counts.reshape(-1, 16)[:] += np.arange(16, dtype=np.float32) / 16
    levels: Array = np.minimum(_LEVELS_PER_DOUBLING * np.log2(counts), _LEVELS - 1).astype(np.uint8)
    return levels


@step
def token_bits(shingle: int) -> int:
    return (shingle >> 8) & ((1 << TOKEN_BITS) - 1)


@step
def _level(token: int | np.int64) -> np.uint64:
    return np.uint64(token >> TOKEN_BITS)


@step
def _write_rarest(scratch: Scratch, size: int, wanted: int, levels: Array, out: Array) -> int:
    """Write the `wanted` rarest of a row's shingles as tokens, by counting sort. Return how many that is.

    Any that tie with the last are included, so tokens need no order within a level.
    """
    tokens, shingles, places = scratch
    for level in range(_LEVELS):
        places[level] = 0
    for at in range(size):
        rarity = np.int64(levels[_rarity_slot(levels, shingles[at])])
        token = (rarity << TOKEN_BITS) | token_bits(shingles[at])
        tokens[at] = token
        places[_level(token)] += 1
    count = levels_taken = 0
    while count < min(wanted, size):  # a level's count gives way to the place where it starts
        places[levels_taken], count = count, count + places[levels_taken]
        levels_taken += 1
    kept = 0
    for at in range(size):  # always written but only sometimes kept: a branch could not be predicted
        token = tokens[at]
        tokens[np.uint64(kept)] = token
        kept += (token >> TOKEN_BITS) < levels_taken
    for token in tokens[:kept]:
        out[np.uint64(places[_level(token)])] = token
        places[_level(token)] += 1
    return count


@step
def _write_bitmap(shingles: Array, out: Array) -> int:
    """Each shingle flips one bit. Return the words used: a power of two, so a longer bitmap can be folded."""
    words = 1
    while _WORD_BITS * words < _LEAST_BITS_PER_SHINGLE * len(shingles):
        words *= 2
    for shingle in shingles:
        word, bit = (shingle >> 32) & (words - 1), (shingle >> 1) & (_WORD_BITS - 1)
        out[np.uint64(word)] ^= 1 << bit
    return words


@step
def hits_needed(size: int) -> int:
    """Prefixes are lengthened by this much, so that a match must share this many tokens and not just one.

    One rare word gives about six hits, and longer rows share more words by chance.
    """
    return min(1 + min(size // 8, 5) + size // 40, _MOST_HITS_NEEDED)


@kernel
def _sketch(texts: Texts, rows: Array, whole: bool, levels: Array, scratch: Scratch, out: Sketches) -> None:
    """The offsets in `out` get each row's counts, which are summed later."""
    tokens = words = 0
    for at in range(len(rows)):
        size, _ = read_set(texts, rows[at], scratch)
        # A near-duplicate lacks at most 0.3 of the row's shingles.
        wanted = size if whole else 3 * size // 10 + hits_needed(size)
        out.sizes[at] = size
        out.token_offsets[at] = _write_rarest(scratch, size, wanted, levels, out.tokens[tokens:])
        out.bitmap_offsets[at] = 0 if whole else _write_bitmap(scratch.shingles[:size], out.bitmaps[words:])
        tokens += out.token_offsets[at]
        words += out.bitmap_offsets[at]


def sketch(texts: Texts, rows: Array, whole: bool) -> Sketches:
    """With `whole`, all of a row's tokens are kept, and no bitmap. Otherwise those that the join needs."""
    levels, lengths = _rarity_levels(texts), texts.lengths[rows]
    kinds = (np.int64, np.uint32, np.int64, np.int64, np.int64)

    def sketch_block(scratch: Scratch, start: int, stop: int) -> tuple[Array, ...]:
        count, text_bytes = stop - start, int(lengths[start:stop].sum())
        most_tokens, most_words = text_bytes + count, text_bytes // 10 + 2 * count
        out = Sketches(*map(np.zeros, (count, most_tokens, count, most_words, count), kinds))
        _sketch(texts, rows[start:stop], whole, levels, scratch, out)
        sizes, tokens, counts, bitmaps, widths = out
        return sizes, tokens[: counts.sum()], counts, bitmaps[: widths.sum()], widths

    total_bytes = int(lengths.sum())
    tokens_expected, words_expected = (total_bytes, 0) if whole else (total_bytes // 2, total_bytes // 8)
    buffers = list(map(Growing, kinds, (len(rows), tokens_expected, len(rows), words_expected, len(rows))))
    for block in spread(sketch_block, lengths, lambda: scratch_for(texts), "Sketching"):
        for buffer, part in zip(buffers, block, strict=True):
            buffer.append(part)
    sizes, tokens, counts, bitmaps, widths = (buffer.array() for buffer in buffers)
    return Sketches(sizes, tokens, np.append(0, counts.cumsum()), bitmaps, np.append(0, widths.cumsum()))


@step
def prefix_length(tokens: Array, wanted: int) -> int:
    """How many of a row's tokens are its `wanted` rarest, or tie with the last of those."""
    count = min(wanted, len(tokens))
    while count < len(tokens) and _level(tokens[count]) == _level(tokens[count - 1]):
        count += 1
    return count


@step
def _bits_set(word: np.uint64) -> np.uint64:
    """LLVM knows this idiom, and emits one instruction."""
    pairs, nibbles = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    word -= (word >> np.uint64(1)) & pairs
    word = (word & nibbles) + ((word >> np.uint64(2)) & nibbles)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@step
def prefetch_bitmap(sketches: Sketches, row: int) -> None:
    prefetch(sketches.sizes, row)
    for word in range(sketches.bitmap_offsets[row], sketches.bitmap_offsets[row + 1], CHUNK // 2):
        prefetch(sketches.bitmaps, word)


@step
def jaccard_ceiling(sketches: Sketches, one: int, other: int) -> float:
    """Each bit in which two bitmaps differ needs a shingle that only one of the rows has."""
    offsets = sketches.bitmap_offsets
    wide = sketches.bitmaps[offsets[one] : offsets[one + 1]]
    narrow = sketches.bitmaps[offsets[other] : offsets[other + 1]]
    if len(wide) < len(narrow):
        wide, narrow = narrow, wide
    apart, width = np.int64(0), len(narrow)
    if len(wide) == width:
        for at in range(width):
            apart += np.int64(_bits_set(np.uint64(wide[at] ^ narrow[at])))
    elif len(wide) == 2 * width:
        for at in range(width):
            apart += np.int64(_bits_set(np.uint64(wide[at] ^ wide[at + width] ^ narrow[at])))
    else:  # one row is over twice the size of the other
        return 0.5
    total = sketches.sizes[one] + sketches.sizes[other]
    return float((total - apart) / (total + apart))
