"""What its owner marked private in one place stays private wherever else it was read."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from urllib.parse import unquote

from ahocorasick_rs import AhoCorasick

from dokima.core.hashing import digest
from dokima.core.rows import Row
from dokima.text.normalise import UNSPACED, normalise

# Texts are compared by their letters and digits alone, so case, wrapping, quoting and markup hide nothing.
_UNSPACED = "".join(f"{chr(codes[0])}-{chr(codes[-1])}" for codes in UNSPACED)
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ESCAPES = re.compile(
    r"(?:\\+u[0-9a-fA-F]{4})+|\\+x[0-9a-f]{2}|\\+U00(?:0[0-9a-f]|10)[0-9a-f]{4}|\\+[nrt]|</?[a-z]{1,10} ?/?>"
)

# A long text is sought in pieces of 32. Any shared run of 2 * 32 - 1 letters holds a whole piece.
_PIECE = 32
# A text shorter than this counts only as whole words: "ann" is not in "planning".
_WHOLE_WORDS_UNDER = 8
# "No" and "ok" are in every log and in every corpus, and tell nothing of either.
_EVERYDAY_LETTERS, _EVERYDAY_ROWS = 3, 10
# The automaton takes about 50 bytes for each letter sought.
_BATCH_PIECES = 200_000


def _character(escape: re.Match[str]) -> str:
    if pythons := re.fullmatch(r"\\+[xU](\w+)", escape[0]):
        return chr(int(pythons[1], 16))
    codes = re.findall(r"u([0-9a-fA-F]{4})", escape[0])
    return bytes.fromhex("".join(codes)).decode("utf-16-be", "replace") or " "


def _decoded(text: str) -> str:
    return html.unescape(unquote(text))


def _unescaped(text: str) -> str:
    return _ESCAPES.sub(_character, _decoded(text))


def _words(text: str) -> str:
    """With a space on both sides of every word."""
    return f" {' '.join(_WORD.findall(normalise(text)))} "


def _both_readings(private: Iterable[str]) -> list[str]:
    """What looks like an escape or a tag, as in C:\\new or <name>, may be the text itself."""
    return sorted({_words(reading) for text in private for reading in {text, _unescaped(text)}})


def _letters(words: str) -> str:
    return words.replace(" ", "")


def _sightings(needles: Collection[str], texts: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Each needle with the position of each text that holds it."""
    sought = sorted(needles)
    for start in range(0, len(sought), _BATCH_PIECES):
        automaton = AhoCorasick(sought[start : start + _BATCH_PIECES])
        for position, text in enumerate(texts):
            for needle in set(automaton.find_matches_as_strings(text, overlapping=True)):
                yield needle, position


def _found_in(needles: Iterable[str], texts: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Both are given as words. A needle is named by its words if it is short, and else by its letters."""
    by_length: defaultdict[bool, set[str]] = defaultdict(set)
    for words in needles:
        if letters := _letters(words):
            is_short = len(letters) < _WHOLE_WORDS_UNDER
            by_length[is_short].add(words if is_short else letters)
    yield from _sightings(by_length[True], texts)
    yield from _sightings(by_length[False], [_letters(text) for text in texts])


def _pieces(words: str) -> list[str]:
    letters = _letters(words)
    if len(letters) <= _PIECE:
        return [words]
    return [letters[at : at + _PIECE] for at in range(0, len(letters) - _PIECE, _PIECE)] + [letters[-_PIECE:]]


def _holding(private: Sequence[str], texts: Sequence[str]) -> set[int]:
    """The texts that hold a private text, or a piece of a long one."""
    return _unless_everyday(list(_found_in((piece for words in private for piece in _pieces(words)), texts)))


def _unless_everyday(found: Sequence[tuple[str, int]]) -> set[int]:
    rows = Counter(needle for needle, _ in found)
    everyday = {
        n for n, count in rows.items() if count >= _EVERYDAY_ROWS and len(n.strip()) <= _EVERYDAY_LETTERS
    }
    return {position for needle, position in found if needle not in everyday}


def _cut_out(private: Sequence[str], texts: Sequence[str]) -> set[int]:
    """The texts too short to be sure of holding a piece, which lie within a private text."""
    short = {position: words for position, words in enumerate(texts) if len(_letters(words)) < 2 * _PIECE}
    inside = {_letters(needle) for needle, _ in _found_in(short.values(), private)}
    return {position for position, words in short.items() if _letters(words) in inside}


def _across_cuts(
    rows: Sequence[Row], private: Sequence[str], texts: Sequence[str], found: set[int]
) -> set[int]:
    """The passages that hold the start or the end of a private text which a cut went through."""
    passages = [position for position, row in enumerate(rows) if row.document]
    neighbours = [pair for pair in pairwise(passages) if rows[pair[0]].source == rows[pair[1]].source]
    # Half a text may be too short to find, so a passage goes with its neighbour.
    beside = {
        position
        for first, second in neighbours
        if rows[first].document == rows[second].document and {first, second} & found
        for position in (first, second)
    }
    clean = [pair for pair in neighbours if not found.intersection(pair)]
    seams = [f"{texts[first][-4 * _PIECE : -1]}{texts[second][: 4 * _PIECE]}" for first, second in clean]
    return beside | {position for seam in _holding(private, seams) for position in clean[seam]}


def sharing_private_text(rows: Sequence[Row], private: Collection[str]) -> set[str]:
    """The ids of the rows, given in the order read, that hold a private text or a part of one."""
    if not private:
        return set()
    secrets, plain = _both_readings(private), [_unescaped(row.text) for row in rows]
    texts = list(map(_words, plain))
    # One search over both readings of a row, so that an everyday word is counted once for it.
    both = [
        words if text == row.text else f"{words}|{_words(_decoded(row.text))}"
        for row, text, words in zip(rows, plain, texts, strict=True)
    ]
    wordless = {text for text in map(str.strip, private) if len(text) > 1 and not _words(text).strip()}
    found = _holding(secrets, both) | _cut_out(secrets, texts)
    found |= _unless_everyday(list(_sightings(wordless, plain)))
    found |= _across_cuts(rows, secrets, texts, found)
    return {rows[position].id for position in found} | {row.id for row in rows if row.text in private}


def without_private_notes(rows: Sequence[Row], private: Collection[str]) -> list[Row]:
    """A file's name and a row's kind are published too, and may repeat a private title."""
    notes = sorted(
        {str(row.provenance[key]) for row in rows for key in ("file", "kind") if key in row.provenance}
    )
    secrets = [words for words in _both_readings(private) if len(_letters(words)) >= _WHOLE_WORDS_UNDER]
    telling = {
        notes[position] for position in _holding(secrets, [_words(_unescaped(note)) for note in notes])
    }
    if not telling:
        return list(rows)
    return [
        replace(r, provenance={k: v for k, v in r.provenance.items() if str(v) not in telling}) for r in rows
    ]


def with_public_documents(rows: Sequence[Row]) -> list[Row]:
    """Name each document after its first published row.

    Until now the name was a hash of a key or of the unscrubbed text, against which guesses could be tried.
    """
    first: dict[str | None, str] = {}
    for row in rows:
        first[row.document] = min(first.get(row.document, row.id), row.id)
    return [
        replace(r, document=digest("document", first[r.document])[:16]) if r.document else r for r in rows
    ]
