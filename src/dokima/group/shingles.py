"""Texts as sets of shingles, compiled.

A shingle is five characters of normalised text. A character of a script written without spaces counts as
two, which makes three of them a shingle. A text too short for one is its own only shingle. Shingles are
compared by 64-bit hashes.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array, kernel, step
from dokima.text.normalise import FOLDS, UNSPACED, fold_forms

THRESHOLD = 0.7
"""Texts are near-duplicates from this Jaccard similarity up."""

_WIDTH = 5
_WIDE = 1 << 24  # marks a character that counts as two
_SPACE = ord(" ") + 1
_LAST_SPACE = 0x3000
BASE = 0x2545F4914F6CDD1D
_MIX = 0x5851F42D4C957F2D


class Texts(NamedTuple):
    """UTF-8, end to end. What is left of normalising is done through `folds` whenever a row is read."""

    data: Array
    offsets: Array
    folds: Array

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)


class Scratch(NamedTuple):
    """Room for one row: its characters, its shingles, and a hash table of them."""

    codes: Array
    shingles: Array
    table: Array


@cache
def _fold_table() -> Array:
    """By code point: one more than the folded code point, or 0 for a character that is dropped."""
    table = np.arange(1, 0x110001, dtype=np.uint32)
    for script in UNSPACED:
        table[script.start : script.stop] |= _WIDE
    table[[code for code in range(_LAST_SPACE + 1) if chr(code).isspace()]] = _SPACE
    table[ord("A") : ord("Z") + 1] += ord("a") - ord("A")
    table[list(FOLDS)] = [ord(letter) + 1 if letter else 0 for letter in FOLDS.values()]
    return table


def pack(texts: Iterable[str]) -> Texts:
    data, offsets = bytearray(), [0]
    for text in texts:
        data += (text if text.isascii() else fold_forms(text)).encode("utf-8", "surrogatepass")
        offsets.append(len(data))
    return Texts(np.frombuffer(data, np.uint8), np.array(offsets, np.int64), _fold_table())


def scratch_for(texts: Texts) -> Scratch:
    room = int(texts.lengths.max(initial=0)) + 256  # idle arrays are borrowed for bins and tallies
    return Scratch(np.empty(room, np.uint32), np.empty(room, np.int64), np.empty(8 * room, np.int64))


@step
def mix(value: int) -> int:
    """Spread every bit over the hash. The masks undo the sign that shifting drags in."""
    value = (value ^ ((value >> 32) & 0xFFFFFFFF)) * _MIX
    return value ^ ((value >> 29) & 0x7FFFFFFFF)


@kernel
def read_codes(texts: Texts, row: int, codes: Array) -> int:
    """Write the row's normalised characters, and return how many there are."""
    data, folds = texts.data, texts.folds
    at, stop = texts.offsets[row], texts.offsets[row + 1]
    count, after_space = 0, True
    while at < stop:
        point = np.int64(data[np.uint64(at)])
        at += 1
        if point >= 0x80:  # UTF-8: the first byte says how many follow, and each of those adds six bits
            following = 1 + (point >= 0xE0) + (point >= 0xF0)
            point &= 0x3F >> following
            for _ in range(following):
                point = (point << 6) | (data[np.uint64(at)] & 0x3F)
                at += 1
        code = folds[np.uint64(point)]
        if code:
            space = code == _SPACE
            codes[np.uint64(count)] = code
            count += 1 - (space & after_space)  # a repeated space is written over
            after_space = space
    ends_in_space = after_space and count > 0
    return count - ends_in_space


@step
def hash_shingles(codes: Array, length: int, shingles: Array) -> int:
    """Write a hash, never 0, for each shingle in the order of the text, and return how many there are."""
    seen = 0
    for at in range(length):
        seen |= codes[at]
    if length >= _WIDTH and not seen & _WIDE:  # the usual case, in a loop that vectorises
        for at in range(length - _WIDTH + 1):
            value = 0
            for ahead in range(_WIDTH):
                value = value * BASE + codes[at + ahead]
            shingles[at] = mix(value * BASE) | 1
        return length - _WIDTH + 1
    count = 0
    while True:
        value, width, at = 0, 0, count
        while width < _WIDTH and at < length:
            value = value * BASE + codes[at]
            width += 1 + (codes[at] >= _WIDE)
            at += 1
        if width < _WIDTH and count:
            return count
        shingles[count] = mix(value * BASE) | 1
        count += 1


@step
def slot_of(table: Array, mask: int, shingle: int) -> np.uint64:
    """Where the shingle is, or else the empty slot where it would go."""
    slot = np.uint64((shingle >> 32) & mask)
    while (table[slot] != 0) & (table[slot] != shingle):
        slot = np.uint64((np.int64(slot) + 1) & mask)
    return slot


@kernel
def read_set(texts: Texts, row: int, scratch: Scratch) -> tuple[int, int]:
    """Put the row's distinct shingles in `scratch`. Return their number and the mask of its table."""
    codes, shingles, table = scratch
    count = hash_shingles(codes, read_codes(texts, row, codes), shingles)
    slots = 16
    while slots < 4 * count:
        slots *= 2
    for at in range(slots):
        table[at] = 0
    size = 0
    for at in range(count):
        shingle = shingles[at]
        slot = slot_of(table, slots - 1, shingle)
        shingles[np.uint64(size)] = shingle
        size += table[slot] == 0  # a repeated shingle is written over
        table[slot] = shingle
    return size, slots - 1


@step
def count_shared(texts: Texts, row: int, scratch: Scratch, table: Array, mask: int) -> tuple[int, int]:
    """How many of a row's shingles are in the set that `read_set` left in `table`, and how many it has."""
    size, _ = read_set(texts, row, scratch)
    shared = 0
    for at in range(size):
        shared += table[slot_of(table, mask, scratch.shingles[at])] != 0
    return shared, size


@kernel
def jaccard(texts: Texts, row: int, scratch: Scratch, table: Array, size: int, mask: int) -> float:
    shared, own_size = count_shared(texts, row, scratch, table, mask)
    return shared / (size + own_size - shared)


def similarities(texts: Sequence[str]) -> list[float]:
    """The Jaccard of each text with the first."""
    packed = pack(texts)
    held, spare = scratch_for(packed), scratch_for(packed)
    size, mask = read_set(packed, 0, held)
    return [jaccard(packed, row, spare, held.table, size, mask) for row in range(len(texts))]
