"""Letters that pass for others: those of another alphabet, and those under needless accents."""

import re
import unicodedata

from dokima.detect.disguises.characters import CLASSES
from dokima.detect.disguises.draft import Draft
from dokima.detect.disguises.words import WORDS
from dokima.text.normalise import LOOKALIKES

_TO_LATIN = str.maketrans(dict(LOOKALIKES))
_TO_CYRILLIC = str.maketrans("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ")
_FOREIGN = "\u0386-\u0587"
_PASSING = "".join(letter for letter in LOOKALIKES if letter != "ı")  # Turkish needs its dotless i
_SMALL_CAPITALS = re.sub(f"[{_FOREIGN}]", "", _PASSING)

_WORD = re.compile("([{alphabets}][{alphabets}{accents}]*)".format_map(CLASSES))
_PASSES = re.compile(f"[{_PASSING}]")
_MIXED = re.compile(f"[{_PASSING}](?:[A-Za-z]|(?<=[A-Za-z].))|[{_SMALL_CAPITALS}]{{2}}")
_LATIN_IN_CYRILLIC = re.compile("[A-Za-z](?:[а-яА-Я]|(?<=[а-яА-Я].))")
_GENUINE = re.compile(f"[{_FOREIGN}](?<![{_PASSING}])")
_ONLY_FOREIGN = re.compile(f"[{_FOREIGN}]+")
_CYRILLIC = re.compile("[\u0400-\u04ff]+")
_ACCENTED = "\xc0-\u024f\u0300-\u030c\u0323-\u0328\u1e00-\u1eff"
_TWO_ACCENTS = re.compile(f"[{_ACCENTED}](?=[A-Za-z]{{0,4}}+[{_ACCENTED}])")


def _fold(word: str, among_latin: bool) -> str:
    if word.isascii():
        return word
    if _GENUINE.search(word):
        cyrillic = word.translate(_TO_CYRILLIC)
        return cyrillic if _CYRILLIC.fullmatch(cyrillic) else word
    latin = word.translate(_TO_LATIN)
    if _ONLY_FOREIGN.fullmatch(word):
        return latin if among_latin or (len(word) > 2 and latin.lower() in WORDS) else word
    if not among_latin and _CYRILLIC.search(word) and latin.lower() not in WORDS:
        cyrillic = word.translate(_TO_CYRILLIC)
        return cyrillic if _CYRILLIC.fullmatch(cyrillic) else latin
    return latin if _PASSES.search(word) else word


def _accents(text: str) -> int:
    """How many accents closely follow another."""
    return len(_TWO_ACCENTS.findall(text))


def _bare(word: str) -> str:
    if word.isascii():
        return word
    bare = unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()
    whole = len(bare) == len(unicodedata.normalize("NFC", word))
    return bare if whole and len(bare) > 2 and bare.lower() in WORDS else word


def undo_lookalikes(draft: Draft) -> None:
    text = draft.text
    if _PASSES.search(text):
        mixed, genuine = _MIXED.search(text), _GENUINE.search(text)
        if mixed or not genuine or _LATIN_IN_CYRILLIC.search(text):
            # A word wholly of look-alikes is Russian or Greek, unless the text holds no other.
            draft.rewrite(_WORD, lambda word: _fold(word, among_latin=bool(mixed) and not genuine))
    if _accents(draft.text) >= 2:
        pieces = _WORD.split(draft.text)
        # French has "général", but no language goes on putting two accents on English words.
        if sum(_accents(word) for word in set(pieces[1::2]) if _bare(word) != word) >= 2:
            draft.revise(pieces, _bare)
