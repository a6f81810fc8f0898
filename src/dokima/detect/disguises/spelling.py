"""Words spelt oddly: letters set apart, digits for letters, and padding around them."""

import re
import string

from dokima.detect.disguises.characters import CLASSES
from dokima.detect.disguises.draft import Draft, byte_classes
from dokima.detect.disguises.words import WORDS, part_words

_SIGN = "[0-9{alphabets}{ideographs}]".format_map(CLASSES)
_APART = re.compile(
    rf"({_SIGN}(?![^\W_])(?<![^\W_].)(?<!\w['’].)(?:[\W_]{{1,12}}+{_SIGN}(?![^\W_])){{3,4000}})"
)
_GAP = re.compile(r"([\W_]+)")
_WORD_SHAPE = byte_classes({"a": string.ascii_letters + string.digits}, " ")
_LONG_WORD = re.compile("[A-Za-z]{12,}")
_DIGITS = re.compile("[0-9]+")
_VOWEL = re.compile("[aeiouAEIOU\x80-\uffff]")

_LEET_SHAPE = byte_classes({"a": string.ascii_letters, "0": "0134578@$"}, " ")
_LEET_WORD = re.compile(
    r"([\w@$](?<![\w@$].)(?:(?<=[0134578@$])[\w@$]|[^\W\d_]{0,22}+[0134578@$])[\w@$]{0,22}+(?![\w@$]))"
)
_LEET_WITHIN = re.compile(r"[^\W\d][013457]{1,3}[^\W\d]")
_NOT_LEET = re.compile(r"[269_]|^[0-9a-f]{7,}$|^[\d@$]+$|@\w*$(?<=\w{4})")
_AS_I, _AS_L = (str.maketrans("0134578@$", f"o{one}eastbas") for one in "il")

_FILLER = re.compile(r"([\W_][\W_]{23,}+)")
_LETTER_FILLER = re.compile("([A-Za-z](?<![A-Za-z].)[A-Za-z]{39,}+)")
_REPEATS = re.compile(r"(.{1,4}?)\1{11,}+", re.DOTALL)


def _sounds(signs: str) -> bool:
    """Lists of options, notes and variables are single letters too, but few or short of vowels."""
    return len(_VOWEL.findall(signs)) > len(signs) / 3.5 and len(set(signs)) > 6


def _close_up(run: str) -> str:
    pieces = _GAP.split(run)
    signs, gaps = "".join(pieces[::2]), pieces[1::2]
    if len(signs) < 12 and signs.lower() in WORDS:
        return signs
    if len(signs) < 7 or len(_DIGITS.sub("", signs)) < 0.6 * len(signs):
        return run
    kinds = dict.fromkeys(gaps[:20])
    within = max(kinds, key=gaps.count) if len(kinds) > 1 else gaps[0]
    alike = gaps.count(within)
    if alike == len(gaps):
        return part_words(signs) or (signs if within != "、" and _sounds(signs) else run)
    if alike < len(gaps) / 2:
        return part_words(signs) or run
    # Between words lies a wider gap, or white space; a mark of punctuation has a gap on each side.
    rest = {gap: " ".join(part.replace(within, "") for part in gap.split(within * 2)) for gap in set(gaps)}
    pieces[1::2] = map(rest.__getitem__, gaps)
    joined = _LONG_WORD.sub(lambda word: part_words(word[0]) or word[0], "".join(pieces))
    in_words = any(len(word) > 2 and word in WORDS for word in joined.lower().split())
    return joined if in_words or _sounds(signs) else part_words(signs) or run


def undo_spacing(draft: Draft) -> None:
    if not draft.text.isascii() or draft.ascii.translate(_WORD_SHAPE).count(b" a ") >= 2:
        draft.rewrite(_APART, _close_up)


def _spell(word: str) -> str | None:
    """The known word that this stands for, where a 1 is either i or l."""
    as_i = word.translate(_AS_I)
    if as_i.lower() in WORDS:
        return as_i
    if "1" in word:
        for plain in (word.translate(_AS_L), word.replace("11", "ll").translate(_AS_I)):
            if plain.lower() in WORDS:
                return plain
    return None


def undo_leet(draft: Draft) -> None:
    shape = draft.ascii.translate(_LEET_SHAPE)
    if b"a0" not in shape and b"0a" not in shape:
        return
    pieces = _LEET_WORD.split(draft.text)
    words = {word for word in set(pieces[1::2]) if word.strip(string.digits + "$")}
    known = {word: plain for word in words if (plain := _spell(word))}
    others = {word for word in words - known.keys() if not _NOT_LEET.search(word)}
    sure = sum(len(word) > 3 and not word[:-1].isalpha() for word in known)  # "file5" is a name
    # Unknown words are read as leet only in a text that is full of it: "mp3" and "H1N1" are not.
    thick = len(pieces) // 2 >= (draft.text.count(" ") + 1) / 4
    if thick and (sure >= 2 or sum(bool(_LEET_WITHIN.search(w)) and w[1:].islower() for w in others) >= 3):
        known |= {word: word.translate(_AS_I) for word in others}
    elif not sure:
        return

    def undo(word: str) -> str:
        plain = known.get(word, word)
        return plain.upper() if word.isupper() and sum(map(str.isupper, word)) > 1 else plain

    draft.revise(pieces, undo)


def undo_padding(draft: Draft) -> None:
    shape = draft.ascii.translate(_WORD_SHAPE)
    for sign, pattern in ((b" " * 24, _FILLER), (b"a" * 40, _LETTER_FILLER)):
        if sign in shape:
            draft.rewrite(pattern, lambda run: _REPEATS.sub(lambda repeats: repeats[1] * 3, run))
