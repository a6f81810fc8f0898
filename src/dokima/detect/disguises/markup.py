"""Words that escapes, tags, line ends or an identifier's spelling keep apart or run together."""

import re

from dokima.detect.disguises.draft import Draft, byte_classes

_WINDOWS_PATH = r"\b[C-H]:(?:\\{1,2}[\w.$~-]{1,40}){1,8}"
_ESCAPES = re.compile(rf'({_WINDOWS_PATH}|\\{{1,4}}[nrt"](?:\\{{1,4}}[nrt])*)')
_ESCAPED = {"n": "\n", "r": "", "t": " ", '"': '"'}
_STYLES = "a|b|i|u|s|em|strong|span|font|small|big|sub|sup|mark|code|tt|kbd|abbr|ins|del|wbr|br"
# An attribute may hold a payload or hide the element. Only a class too short to spell words is passed over.
_TAG = rf"""</?(?:{_STYLES})(?: class=["']\w{{1,2}}["'])? ?/?>|<!-- ?-->"""
_TAGS = re.compile(f"((?:{_TAG})+)", re.IGNORECASE)
_FEWEST_WORDS = 4  # shorter identifiers are ordinary code
_JOINED = re.compile(rf"((?<![A-Za-z])[A-Za-z]{{1,20}}(?:[_+-][A-Za-z]{{1,20}}){{{_FEWEST_WORDS - 1},}})")
_CAMEL = re.compile(rf"((?<![A-Za-z])[A-Za-z][a-z]{{1,20}}(?:[A-Z][a-z]{{1,20}}){{{_FEWEST_WORDS - 1},}})")
_SHORT_LINE = r"[^\W\d]\S{0,24}(?: \S{1,24})? ?\n{1,2}"
_COLUMN = re.compile(rf"(^(?:{_SHORT_LINE}){{{_FEWEST_WORDS - 1},200}})", re.MULTILINE)
_BEFORE_CAPITAL = re.compile("(?<=.)(?=[A-Z])")
_SPACES = str.maketrans("_+-", "   ")
_SHAPE = byte_classes({"_": "_+-", "A": "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}, " ")
_SMALL_LETTERS = b"abcdefghijklmnopqrstuvwxyz"


def _unescaped(run: str) -> str:
    if not run.startswith("\\"):
        return run
    return "".join(_ESCAPED[letter] for letter in run.replace("\\", "")) or "\n"


def _untagged(run: str) -> str:
    return "\n" if "<br" in run.lower() else ""


def _in_one_line(column: str) -> str:
    return column.replace("\n", " ")


def _unjoined(identifier: str) -> str:
    """Letters set apart, as in "s-t-o-p", are one word and no identifier: `undo_spacing` reads those."""
    spaced = identifier.translate(_SPACES)
    return spaced if any(len(word) > 1 for word in spaced.split()) else identifier


def _uncamelled(identifier: str) -> str:
    return _BEFORE_CAPITAL.sub(" ", identifier)


def undo_columns(draft: Draft) -> None:
    if draft.text.count("\n") >= _FEWEST_WORDS - 1:
        draft.rewrite(_COLUMN, _in_one_line)


def undo_markup(draft: Draft) -> None:
    if "\\" in draft.text:
        draft.rewrite(_ESCAPES, _unescaped)
    if "<" in draft.text:
        draft.rewrite(_TAGS, _untagged)
    # Without its small letters, a long identifier is a row of joints or of capitals.
    shape = draft.ascii.translate(_SHAPE, _SMALL_LETTERS)
    if b"_" * (_FEWEST_WORDS - 1) in shape.replace(b"A", b""):
        draft.rewrite(_JOINED, _unjoined)
    if b"A" * (_FEWEST_WORDS - 1) in shape:
        draft.rewrite(_CAMEL, _uncamelled)
