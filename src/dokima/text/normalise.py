"""The form in which texts are compared. Stored text stays as it was."""

import unicodedata
from collections.abc import Mapping

from dokima.core.files import package_toml

_CHARACTERS = package_toml("text/characters.toml")

UNSPACED = tuple(range(first, last + 1) for first, last in _CHARACTERS["unspaced"])
"""Code points of the scripts that are written without spaces."""

LOOKALIKES: Mapping[str, str] = {
    letter: latin for latin, letters in _CHARACTERS["lookalikes"].items() for letter in letters
}
"""Look-alike letter -> the Latin letter that it passes for, in the same case."""

# Case is folded first, so that Russian in capitals still equals Russian in small letters. Where a letter's
# two cases pass for different Latin letters (Greek nu: N and v), the small one comes later and stands.
FOLDS: Mapping[int, str] = {
    **{ord(letter.casefold()): latin.lower() for letter, latin in LOOKALIKES.items()},
    **{code: "" for first, last in _CHARACTERS["invisible"] for code in range(first, last + 1)},
}
"""What becomes of single characters after `fold_forms`."""


def lower_keeping_offsets(text: str) -> str:
    """İ is the one letter that grows in lower case, so it becomes a plain i."""
    return text.replace("İ", "i").lower()


def fold_forms(text: str) -> str:
    """The steps that can change a text's length or depend on neighbouring characters."""
    return unicodedata.normalize("NFKC", text).casefold()


def normalise(text: str) -> str:
    """NFKC, case folded, invisible characters removed, look-alikes folded, white space collapsed."""
    folded = text.lower() if text.isascii() else fold_forms(text).translate(FOLDS)
    return " ".join(folded.split())
