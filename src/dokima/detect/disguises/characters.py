"""Disguises of single characters: styles, invisible characters and stacked marks."""

import re
import unicodedata
from functools import cache

from dokima.core.files import package_toml
from dokima.detect.disguises.draft import Draft
from dokima.detect.disguises.words import WORDS

CLASSES = package_toml("detect/characters.toml")

_STYLES = "".join(f"{chr(first)}-{chr(last)}" for first, last in CLASSES["styled"])
_FLAG_LETTERS = "\U0001f1e6-\U0001f1ff"
_STYLED = re.compile(f"([{_STYLES}](?<![ℹⓂ🅰🅱🅾🅿](?=\ufe0f))[{_STYLES}]*)")
_LETTER_NAME = re.compile(r"LATIN CAPITAL LETTER ([A-Z])$")
# Flags are pairs, so one of these letters alone is a letter.
_LONE_FLAG_LETTER = re.compile(f"([{_FLAG_LETTERS}](?<![{_FLAG_LETTERS}].)(?![{_FLAG_LETTERS}]))")

_INVISIBLE = (
    "[{invisible}](?<![{joined}][{joiners}])(?<![{unspaced}]\u200b)(?!\u20e3)[{invisible}]*+".format_map(
        CLASSES
    )
)
_COLOUR_CODE = re.compile(r"(\x1b\[[0-9;]{0,20}m)")
_UNSEEN = re.compile(f"({_INVISIBLE})")
_UNSEEN_GAPS = re.compile(f"((?<![A-Za-z])[A-Za-z]++(?:{_INVISIBLE}[A-Za-z]{{1,20}}+){{2,}})")
_MARK = re.compile("[{marks}]".format_map(CLASSES))
_MARKED = re.compile("([^{marks}]?[{marks}]++)".format_map(CLASSES))
_ACCENTS = re.compile("[{accents}]{{1,2}}".format_map(CLASSES))
_ODD = re.compile("[{invisible}{marks}{0}{1}\U000e0000-\U000e007f]".format(_STYLES, _FLAG_LETTERS, **CLASSES))
_CONTROLS = bytes([*range(9), *range(14, 32), 127])


@cache
def _plain_forms() -> dict[int, str]:
    forms = {}
    for first, last in CLASSES["styled"]:
        for code in range(first, last + 1):
            named = _LETTER_NAME.search(unicodedata.name(chr(code), ""))
            plain = named[1] if named else unicodedata.normalize("NFKC", chr(code))
            if "\u2044" not in plain and chr(code) not in CLASSES["unstyled"]:  # fractions stay
                forms[code] = plain[1] if plain[0] == "(" and len(plain) == 3 else plain
    return forms | dict.fromkeys(map(ord, CLASSES["blanks"]), " ")


def _open_gaps(run: str) -> str:
    """Invisible characters stand for spaces where they part whole words."""
    words = _UNSEEN.split(run)[::2]
    known = sum(len(word) for word in words if len(word) > 2 and word.lower() in WORDS)
    return " ".join(words) if known >= 0.6 * sum(map(len, words)) else run


def _settle_marks(marked: str) -> str:
    """Accents join their letter, as most keyboards type them. Anything else on it is decoration."""
    return unicodedata.normalize("NFC", marked) if _ACCENTS.fullmatch(marked, 1) else _MARK.sub("", marked)


def has_odd_characters(draft: Draft) -> bool:
    if draft.text.isascii():
        return len(draft.ascii.translate(None, _CONTROLS)) < len(draft.ascii)
    return bool(_ODD.search(draft.text))


def undo_characters(draft: Draft) -> None:
    draft.rewrite(_STYLED, lambda run: run.translate(_plain_forms()))
    draft.rewrite(_LONE_FLAG_LETTER, lambda letter: chr(ord(letter) - 0x1F1E6 + ord("A")))
    if _UNSEEN.search(draft.text):
        draft.rewrite(_COLOUR_CODE, lambda code: "")
        draft.rewrite(_UNSEEN_GAPS, _open_gaps)
        draft.rewrite(_UNSEEN, lambda run: "")
    if _MARK.search(draft.text):
        draft.rewrite(_MARKED, _settle_marks)
