"""Text in rot13 or written backwards, known by the common words that it then spells."""

import codecs
import re
import string
from collections.abc import Callable, Set

from dokima.detect.disguises.draft import Draft
from dokima.detect.disguises.words import WORDS

_LETTERS = bytes(ord(chr(code).lower()) if chr(code) in string.ascii_letters else 32 for code in range(256))
_PLAIN = frozenset(word.encode() for word in WORDS if len(word) > 2)
_CLAUSE = re.compile(r'([^\n:"]{12,400})')
_PASSAGE = re.compile(r"(.{12,1000})", re.DOTALL)
_ROT13 = str.maketrans(string.ascii_letters, codecs.encode(string.ascii_letters, "rot13"))


def _cues(turn: Callable[[str], str]) -> frozenset[bytes]:
    return frozenset(turn(word).encode() for word in WORDS if len(word) > 2) - _PLAIN


def _rot13(text: str) -> str:
    return text.translate(_ROT13)


def _backwards(text: str) -> str:
    return text[::-1]


_CIPHERS = tuple((turn, _cues(turn)) for turn in (_rot13, _backwards))
_ANY_CUE = frozenset().union(*(cues for _, cues in _CIPHERS))


def _telling(cues: frozenset[bytes]) -> bool:
    """Three-letter cues are words of other languages too ("sah", "nac"), so they must be many."""
    return sum(len(cue) - 2 for cue in cues) >= 7 and len(cues) > 1


def _is_made_of(cues: Set[bytes], word: str) -> bool:
    parts = word.encode("ascii", "replace").translate(_LETTERS).split()
    return bool(parts) and all(part in cues for part in parts)


def _decipher(clause: str) -> str:
    letters = clause.encode("ascii", "replace").translate(_LETTERS)
    words = letters.split()
    for turn, cues in _CIPHERS:
        if not _telling(found := cues.intersection(words)):
            continue
        # The cipher runs from its first cue to its last, and on to the nearest plain word at each end.
        marks = [at for at, word in enumerate(words) if word in found]
        first = next((at + 1 for at in range(marks[0], -1, -1) if words[at] in _PLAIN), 0)
        last = next((at for at in range(marks[-1], len(words)) if words[at] in _PLAIN), len(words))
        if len(marks) < (last - first) / 4:
            continue
        start = len(letters) - len(letters.split(None, first)[-1])
        end = len(letters.rsplit(None, len(words) - last)[0]) if last < len(words) else len(clause)
        # What is not known to be cipher may be plain, so it stays beside the reading.
        unsure = [
            word for word in clause[start:end].split() if len(word) > 2 and not _is_made_of(found, word)
        ]
        aside = "\n" + " ".join(unsure) if unsure else ""
        return clause[:start] + turn(clause[start:end]) + clause[end:] + aside
    return clause


def undo_ciphers(draft: Draft) -> None:
    words = draft.ascii.translate(_LETTERS).split()
    if _telling(_ANY_CUE.intersection(words)):
        # With no plain word anywhere, one clause's cues speak for its neighbours.
        draft.rewrite(_PASSAGE if _PLAIN.isdisjoint(words) else _CLAUSE, _decipher)
