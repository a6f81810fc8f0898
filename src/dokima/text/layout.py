"""A batch of texts as hashed n-grams, words, and windows over sentences.

The texts lie end to end in one array, so that a batch costs no more calls than one text. Nothing that a text
yields depends on its neighbours.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dokima.text.normalise import lower_keeping_offsets

Indices = NDArray[np.int64]
Hashes = NDArray[np.uint32]
BITS = 19
ENDING_BITS = 8
"""A word's key is the hash of its stem, and in these last bits that of its next two letters."""
_LONGEST = 5  # characters in an n-gram, and in the stem that stands for a word
_WINDOW_CHARS = np.array([[40], [160], [480]])
_RUN_ON = 100  # a longer sentence is cut, so that windows still overlap where there is no punctuation
_MIX = np.uint32(0x9E3779B1)
_GAP = "\0" * _LONGEST
_OTHER, _LETTER, _IDEOGRAM, _SPACE, _LINE, _STOP, _WIDE_STOP = range(7)


def _tables() -> tuple[NDArray[np.uint8], Hashes]:
    kinds, codes = np.full(0x10000, _LETTER, np.uint8), np.arange(0x10000, dtype=np.uint32)
    kinds[:128] = [_LETTER if chr(code).isalnum() else _OTHER for code in range(128)]
    kinds[0x80:0xC0] = kinds[0x2000:0x3040] = kinds[0xFE00:] = _OTHER
    kinds[0x3040:0xA000] = _IDEOGRAM
    for characters, kind in ((" \t\r\xa0", _SPACE), ("\n", _LINE), (".!?", _STOP), ("。！？।", _WIDE_STOP)):
        kinds[list(map(ord, characters))] = kind
    for characters, same in ((" \t\r\xa0\n", " "), ("0123456789", "0"), ("‘’", "'"), ("“”«»„", '"')):
        codes[list(map(ord, characters))] = ord(same)
    return kinds, codes


_KINDS, _CODES = _tables()
_PUNCTUATION = (".。!！", "?？", ",，;", ":：", '"', "'", "([{<", ")]}>", "-_/\\=@#*|`")
_MARK_OF = np.zeros(0x10000, np.int64)
for _number, _characters in enumerate(_PUNCTUATION, 1):
    _MARK_OF[list(map(ord, _characters))] = _number
MARKS = 4 * (len(_PUNCTUATION) + 1)


class Layout(NamedTuple):
    grams: Hashes
    """One column for each position."""
    words: Hashes
    """One column for each word."""
    word_places: Indices
    word_owners: Indices
    keys: Hashes
    """Each word's, into the table of vectors."""
    marks: Indices
    """For each word: the punctuation after it, and whether it opens and closes a sentence or a line."""
    starts: Indices
    """Of windows, as positions, in the order of their texts."""
    ends: Indices
    owners: Indices
    """Each window's text."""
    offsets: Indices
    """Each position's offset into its text."""

    @property
    def norms(self) -> NDArray[np.float64]:
        """What a window's sum is divided by: about the length of its vector of counts."""
        return np.asarray(np.sqrt(4.0 * (self.ends - self.starts) + 40))


def _windows(cuts: Indices, firsts: Indices, lasts: Indices) -> tuple[Indices, Indices, Indices]:
    """From every cut, a window of each size, stretched to whole sentences and kept within its text."""
    pieces = np.maximum(np.diff(cuts, append=cuts[-1]) // _RUN_ON, 1)
    if pieces.max() > 1:
        first_pieces = (pieces.cumsum() - pieces).repeat(pieces)
        place_in_sentence = np.arange(pieces.sum()) - first_pieces
        cuts = cuts.repeat(pieces) + _RUN_ON * place_in_sentence
    owners = firsts.searchsorted(cuts, "right") - 1
    inside = cuts < lasts[owners]
    starts, owners = cuts[inside], owners[inside]
    ends = cuts[cuts.searchsorted(np.minimum(starts + _WINDOW_CHARS, lasts[owners]))]
    reach = np.maximum(np.minimum(starts, ends - _WINDOW_CHARS), firsts[owners])
    return (
        cuts[cuts.searchsorted(reach, "right") - 1].T.ravel(),
        ends.T.ravel(),
        owners.repeat(len(_WINDOW_CHARS)),
    )


def _word_features(stems: Hashes, owners: Indices, opening: NDArray[np.bool_]) -> Hashes:
    features = [stems + opening]
    for distance, salt in ((1, 2), (2, 3), (3, 3)):  # words two and three apart share their features
        following = np.zeros_like(stems)
        following[:-distance] = stems[distance:] * (owners[distance:] == owners[:-distance])
        features.append((stems + np.uint32(salt)) * _MIX ^ following)
    return np.stack(features) * _MIX


def _gram_hashes(codes: Hashes) -> Hashes:
    """Row n holds, for each position, the hash of the n + 1 characters that start there."""
    hashes = np.zeros((_LONGEST, len(codes)), np.uint32)
    hashes[0] = codes * _MIX
    for size in range(1, _LONGEST):
        before = hashes[size - 1, :-size]
        hashes[size, :-size] = (before ^ (before >> 15) ^ codes[size:]) * _MIX
    return hashes


def _word_keys(hashes: Hashes, stems: Hashes, places: Indices, word_ends: Indices) -> Hashes:
    last_past_stem = word_ends - places - _LONGEST  # negative if the stem is the whole word
    endings = hashes[np.clip(last_past_stem, 0, 1), places + _LONGEST] * (last_past_stem >= 0)
    stem_bits = ((stems ^ (stems >> 15)) * _MIX) >> ENDING_BITS
    return np.asarray((stem_bits << ENDING_BITS) | (endings >> (32 - ENDING_BITS)))


def lay_out(texts: Sequence[str]) -> Layout:
    joined = lower_keeping_offsets("".join(f" {text} {_GAP}" for text in texts))
    raw = np.minimum(np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32), 0xFFFF)
    sizes = np.array([len(text) + 2 + len(_GAP) for text in texts])
    codes, kinds, origins = _CODES.take(raw), _KINDS.take(raw), sizes.cumsum() - sizes
    blank = codes == ord(" ")
    kept = np.flatnonzero(~(blank & np.append(False, blank[:-1])))  # a run of white space is one space
    firsts, lasts = kept.searchsorted(origins), kept.searchsorted(origins + sizes - len(_GAP)) - 1
    before_line_end, at_full_stop = kinds[1:] == _LINE, (kinds[:-1] == _STOP) & blank[1:]
    stops = before_line_end | at_full_stop | (kinds[:-1] == _WIDE_STOP)
    is_cut = np.zeros(len(kept), bool)
    is_cut[kept.searchsorted(np.flatnonzero(stops) + 1, "right") - 1] = True
    is_cut[firsts] = is_cut[lasts] = True
    codes, kinds = codes[kept], kinds[kept]

    hashes = _gram_hashes(codes)
    letter, ideogram = kinds == _LETTER, kinds == _IDEOGRAM
    places = np.flatnonzero((letter[1:] & ~letter[:-1]) | ideogram[1:]) + 1
    word_ends = np.flatnonzero((letter[:-1] & ~letter[1:]) | ideogram[:-1])
    stems = hashes[np.minimum(word_ends - places, _LONGEST - 1), places]
    owners, opening = firsts.searchsorted(places, "right"), is_cut[places - 1]
    words = _word_features(stems, owners, opening)
    keys = _word_keys(hashes, stems, places, word_ends)
    marks = 4 * _MARK_OF[codes[word_ends + 1]] + 2 * opening + is_cut[word_ends + 1]
    offsets = kept - (origins + 1).repeat(np.diff(firsts, append=len(kept)))
    windows = _windows(np.flatnonzero(is_cut), firsts, lasts)
    shift = np.uint32(32 - BITS)
    return Layout(hashes[2:] >> shift, words >> shift, places, owners, keys, marks, *windows, offsets)
