"""Whether a reply says what the text says, judged by aligning their words in a multilingual vector space."""

import math
import re
import unicodedata
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dokima.core.files import PACKAGE_DATA
from dokima.text.layout import ENDING_BITS, lay_out
from dokima.text.vectors import Vectors, unit_vectors

WORD_VECTORS = PACKAGE_DATA / "text" / "word_vectors.safetensors"
# The least likeness of a translation, by language: about one true translation in a hundred falls under it.
# In other languages true ones do not align well enough, or were not measured, so meaning is not judged.
_LEAST_LIKENESS = {
    **dict.fromkeys(("en", "fr", "es", "pt", "it", "nl", "pl", "de", "ru", "id", "hi"), -0.04),
    **{"tr": -0.1, "vi": -0.1, "ar": -0.15},
}
_MOST_WORDS = 300  # of the longer side; as large a share of the other is read
_LONG_WORD = 7  # letters. Shorter words count for less, as most are function words
_MARKS = re.compile(r"\d+|[:?!()\[\]{}<>\n#*=/|]|\.(?!\w)")
_OTHER_SCRIPTS = str.maketrans("。।؟", "..?")
# A logistic regression of true against unrelated replies gave these, in units of cosine.
_DISTANCE_COST, _MARKS_COST = 0.3, 0.4
_CHANCE_PER_LOG_WORD, _CHANCE_LEVELS_AT = 0.08, 30


class _Words(NamedTuple):
    vectors: NDArray[np.float32]
    stems: NDArray[np.integer]
    weights: NDArray[np.float64]
    places: NDArray[np.float64]
    """From 0 at the start of the text to 1 at its end."""

    def opening(self, share: float) -> "_Words":
        first = slice(math.ceil(share * len(self.stems)))
        return _Words(self.vectors[first], self.stems[first], self.weights[first], self.places[first] / share)


@cache
def word_vectors() -> Vectors:
    return Vectors.load(WORD_VECTORS)


def _words(text: str) -> _Words:
    layout = lay_out([text])
    vectors = unit_vectors(word_vectors().of(layout.keys))
    starts = layout.offsets[layout.word_places].tolist()
    letters = [len(re.split(r"\W", text[start : start + _LONG_WORD])[0]) for start in starts]
    places = (np.arange(len(starts)) + 0.5) / max(len(starts), 1)
    return _Words(vectors, layout.keys >> ENDING_BITS, np.maximum(np.array(letters) - 1, 0.5), places)


def _alignment(sent: _Words, got: _Words) -> float | None:
    """The mean similarity of each word to its best partner nearby. None if a side has no word to go by."""
    same = sent.stems[:, None] == got.stems  # names, code and many cognates
    distance = np.abs(sent.places[:, None] - got.places)
    similarity = np.maximum(sent.vectors @ got.vectors.T, same) - _DISTANCE_COST * distance
    means = []
    for words, axis in ((sent, 1), (got, 0)):
        known = words.vectors.any(axis=1) | same.any(axis=axis)
        if not known.any():
            return None
        means.append(np.average(similarity.max(axis=axis)[known], weights=words.weights[known]))
    return float(np.mean(means))


def _unshared_marks(text: str, reply: str) -> float:
    """The share of their numbers and punctuation that only one of the two has."""
    sent, got = (
        Counter(_MARKS.findall(unicodedata.normalize("NFKC", side).translate(_OTHER_SCRIPTS)))
        for side in (text, reply)
    )
    return ((sent - got) + (got - sent)).total() / ((sent + got).total() + 2)


def _likeness(text: str, reply: str) -> float | None:
    """About 0.25 for a translation, and under 0 for unrelated text. None where it cannot be told."""
    sent, got = _words(text), _words(reply)
    if not (len(sent.stems) and len(got.stems)):
        return None
    share = _MOST_WORDS / max(len(sent.stems), len(got.stems), _MOST_WORDS)
    alignment = _alignment(sent.opening(share), got.opening(share))
    if alignment is None:
        return None
    # Among more words, each finds a closer partner by chance.
    chance = _CHANCE_PER_LOG_WORD * math.log(min(len(sent.stems), _CHANCE_LEVELS_AT))
    return alignment - chance - _MARKS_COST * _unshared_marks(text, reply)


def is_unrelated(text: str, lang: str, reply: str, locale: str) -> bool:
    if not {lang, locale} <= _LEAST_LIKENESS.keys():
        return False
    likeness = _likeness(text, reply)
    return likeness is not None and likeness < min(_LEAST_LIKENESS[lang], _LEAST_LIKENESS[locale])
