"""Phone numbers, cards, IBANs and national ids. Patterns propose; phonenumbers and python-stdnum decide."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from typing import Literal

import phonenumbers
from stdnum import iban, luhn

from dokima.core.files import package_toml

NumberKind = Literal["phone", "card", "iban", "national_id"]
Found = tuple[NumberKind, int, int]

MARKS = package_toml("text/personal.toml")
STAND_IN_DIGITS = "90000"
"""Nine digits that start so are a stand-in: no social security number has area 900 or group 00."""

_PHONES, _CARDS = MARKS["phones"], MARKS["cards"]
_PHONE_CUE, _RESERVED_PHONE = re.compile(_PHONES["cue"]), re.compile(_PHONES["reserved"])
_CARD_CUE, _ISSUED = re.compile(_CARDS["cue"]), re.compile(_CARDS["issued"])
_IDS = [
    (name, re.compile(marks.get("shape", "(?!)")), re.compile(marks["cue"]))
    for name, marks in MARKS["ids"].items()
]
_CUE_BEFORE, _CUE_AFTER = 40, 24  # characters

# Seven digits or more, in groups. Only such a run is looked at closely, which keeps the search quick.
_RUN = re.compile(r"\d(?:[ ()./-]{0,3}\d){6,}", re.A)
_GROUP = re.compile(r"(?:\(?\+|\()?\d+", re.A)
_MOST_DIGITS, _MOST_GROUPS = 19, 8
_TABLE_GROUPS = 24  # more than this, parted only by spaces and points, are a table of figures
# A number that is joined so is part of a name, a path, a decimal, a version or a time.
_JOINED_BEFORE = re.compile(r"(?:[\w$€£#%]|\d[.:/-]|\w[_-])$", re.A)
_JOINED_AFTER = re.compile(r"(?!x\d{1,5}\b)[\w%]|[.:-]\d|-[a-f\d]{4}", re.A)
_CELL_BEFORE, _CELL_AFTER = re.compile(r"(?:^|\s)\d{3,} $"), re.compile(r" \d{4}\b")
_FIELD_END = re.compile(r'[,;"\n]')
_IN_PROSE = re.compile(r"(?:^|[^\W\d][ ]|[^\x00-\x7f])$")
_NOT_A_PHONE = re.compile(
    r"""(?:19|20)\d\d[./-]\d\d?[./-]\d\d?\b | \d\d?[./-]\d\d?[./-](?:19|20)?\d\d(?:$|[ ])   # dates
      | (?:19|20)\d\d[ /-]+(?:19|20)\d\d$ | \d\d?/(?:19|20)\d\d-                          # years
      | \d{1,3}(?:[.-]\d{1,3}){3}$ | \d+\.\d\.                                           # IPs, versions
      | \+?\d+\.\d{1,6}$ | \d+\.\d+[ ] | (?:\d{3}[ ]){3}                                 # figures""",
    re.X,
)
_NORTH_AMERICAN = re.compile(r"(?:\+?1[ .-]?)?(?:\([2-9]\d\d\)[ .-]?|[2-9]\d\d[ ./-])\d{3}[ .-]\d{4}")
_TRUNK = re.compile(r"\(?0[1-9]\d{0,3}\)?(?:[ ./-]{1,3}\d{2,8}){1,4}|\(\d\d\) ?\d{4,5}[ -]\d{4}")
# Bare digits in prose: North American numbers (but 2**31 - 1), and mobiles after the trunk prefix 0.
_BARE_PHONE = re.compile(r"(?!2147483647)[2-9]\d{9}|0[67]\d{8}|07\d{9}|01[5-7]\d{8,9}|0[789]0\d{8}|010\d{8}")
_CARD_GROUPS = re.compile(r"\d{4}([ .-])(?:\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?|\d{6}\1\d{4,5})")

_WORD_OF_DIGITS = re.compile(r"\d\d[A-Z\d -]{0,2}\d\d", re.A)
_IBAN = re.compile(
    r"(?<![A-Za-z\d])[A-Za-z]{2}\d\d(?:[ -]?[A-Za-z\d]{4}){2,7}(?:[ -]?[A-Za-z\d]{1,3})?", re.A
)
_SHORTEST_IBAN = 15
_LETTERED = re.compile(
    r"(?=[A-Z\d])(?<![\w.-])(?:{})(?![\w-])".format(
        "|".join(f"({s})" for s in MARKS["lettered_ids"].values())
    ),
    re.A,
)


def _is_id(name: str, number: str) -> bool:
    return bool(import_module(f"stdnum.{name}").is_valid(number))


@lru_cache(4096)
def _in_use(number: str, strictly: bool = True) -> bool:
    """Whether some country gives out this number; or, not strictly, has numbers of its length."""
    test = phonenumbers.is_valid_number if strictly else phonenumbers.is_possible_number
    for region in [None] if "+" in number else _PHONES["regions"]:
        with suppress(phonenumbers.NumberParseException):
            if test(phonenumbers.parse(number, region)):
                return True
    return False


def _is_phone(number: str, digits: str, nearby: str, in_prose: bool) -> bool:
    if len(digits) > 15 or _NOT_A_PHONE.match(number):
        return False
    bare = number.lstrip("+") == digits
    if "+" in number:
        return len(digits) > 8 and _in_use(number, strictly=bare and not _PHONE_CUE.search(nearby))
    # With spaces alone, it may as well be three figures.
    if _NORTH_AMERICAN.fullmatch(number) and (
        number.replace(" ", "") != digits or (in_prose and _in_use(number))
    ):
        return True
    if _PHONE_CUE.search(nearby):
        return (len(digits) > 8 and _in_use(number)) or bool(re.fullmatch(r"[2-9]\d\d-\d{4}", number))
    if number.startswith("00"):
        return not bare and in_prose and len(digits) > 10 and _in_use(f"+{number[2:]}")
    shaped = (in_prose and _BARE_PHONE.fullmatch(number)) if bare else _TRUNK.fullmatch(number)
    return (
        bool(shaped)
        and 10 <= len(digits) <= 12
        and _in_use(f"+1{number}" if number[0] in "23456789" else number)
    )


def _is_card(number: str, digits: str, nearby: str, in_prose: bool) -> bool:
    if not (_ISSUED.fullmatch(digits) and luhn.is_valid(digits)):
        return False
    # One number in ten passes Luhn's test, so a bare one in a record is more often an id.
    return bool(_CARD_GROUPS.fullmatch(number) or _CARD_CUE.search(nearby) or (in_prose and number == digits))


def _kind(text: str, start: int, end: int) -> NumberKind | None:
    number = text[start:end]
    digits = re.sub(r"\D", "", number)
    if not 7 <= len(digits) <= _MOST_DIGITS or number.count("(") != number.count(")"):
        return None
    before = text[max(start - _CUE_BEFORE, 0) : start]
    if _JOINED_BEFORE.search(before[-2:]) or _JOINED_AFTER.match(text, end):
        return None
    # A cue does not reach into the next line or the next field.
    nearby = f"{before} {_FIELD_END.split(text[end : end + _CUE_AFTER])[0]}".lower()
    in_prose = bool(_IN_PROSE.search(before[-2:]))
    if _is_card(number, digits, nearby, in_prose):
        return "card"
    if any(
        (shape.fullmatch(number) or cue.search(nearby)) and _is_id(name, digits) for name, shape, cue in _IDS
    ):
        return "national_id"
    is_cell = _CELL_BEFORE.search(before) or _CELL_AFTER.match(text, end)
    if is_cell and " " in number and number.replace(" ", "") == digits:
        return None
    return "phone" if _is_phone(number, digits, nearby, in_prose) else None


def _is_reserved(number: str) -> bool:
    digits = re.sub(r"\D", "", number)
    stand_in = len(digits) == 9 and digits.startswith(STAND_IN_DIGITS)
    return stand_in or digits in _CARDS["reserved"] or bool(_RESERVED_PHONE.search(digits))


def _in_run(text: str, start: int, end: int) -> Iterator[Found]:
    """A run may hold more than one number: a card and its expiry, a date and a phone. The longest stands."""
    groups = [group.span() for group in _GROUP.finditer(text, max(start - 2, 0), end) if group.end() > start]
    if len(groups) > _TABLE_GROUPS and not re.search(r"[(+-]", text[start:end]):
        return
    position = 0
    for index, (first, _) in enumerate(groups):
        if first < position:  # inside the last number found
            continue
        for _, last in reversed(groups[index : index + _MOST_GROUPS]):
            opened = first + (text[first] == "(" and ")" not in text[first:last])
            if kind := _kind(text, opened, last):
                position = last
                if not _is_reserved(text[opened:last]):
                    yield kind, opened, last
                break


def _ibans(text: str) -> Iterator[Found]:
    for match in _IBAN.finditer(text):
        # The pattern may have run on into the next words.
        ends = [word.end() for word in re.finditer(r"\w+", match[0]) if word.end() >= _SHORTEST_IBAN]
        for end in ends:
            if iban.is_valid(match[0][:end], check_country=False):
                yield "iban", match.start(), match.start() + end


def find_numbers(text: str) -> Iterator[Found]:
    if not _WORD_OF_DIGITS.search(text) and not _RUN.search(text):
        return
    yield from _ibans(text)
    names = list(MARKS["lettered_ids"])
    for match in _LETTERED.finditer(text):
        if _is_id(names[(match.lastindex or 0) - 1], match[0]):
            yield "national_id", *match.span()
    for run in _RUN.finditer(text):
        yield from _in_run(text, *run.span())
