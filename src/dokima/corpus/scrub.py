"""Replacing personal data, secrets and a source's pet strings with varied stand-ins."""

import random
import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from stdnum import luhn

from dokima.core.files import package_toml
from dokima.core.hashing import seeded_rng
from dokima.core.rows import Row, Span, row_id
from dokima.core.spans import outside, spliced
from dokima.text.credentials import STAND_IN_MARK
from dokima.text.personal import Personal, find_personal, without_overlaps
from dokima.text.personal_numbers import STAND_IN_DIGITS

_LISTS = package_toml("stand_ins.toml")
_WORDS = _LISTS["words"].split()


class _Edit(NamedTuple):
    kind: str
    start: int
    end: int
    stand_in: str


def _digits(count: int, rng: random.Random) -> str:
    return "".join(rng.choices(string.digits, k=count))


def _in_fours(number: str) -> str:
    return " ".join(number[at : at + 4] for at in range(0, len(number), 4))


def _number(kind: str, bare: bool, rng: random.Random) -> str:
    """Nobody's number. Bare digits stay bare, so that a number in JSON or in code is still one."""
    if kind == "phone":
        digits = {"two": f"{rng.randrange(100):02}", "three": f"{rng.randrange(1000):03}"}
        shape = "{area}55501{two}" if bare else str(rng.choice(_LISTS["phone_shapes"]))
        return shape.format(area=rng.choice(_LISTS["area_codes"]), **digits)
    if kind == "card":
        body = rng.choice("45") + _digits(14, rng)
        wrong_check = (int(luhn.calc_check_digit(body)) + rng.randint(1, 9)) % 10
        return f"{body}{wrong_check}" if bare else _in_fours(f"{body}{wrong_check}")
    if kind == "iban":  # check digits run from 02 to 98, and no country's IBAN has 17 characters
        return f"{rng.choice(_LISTS['countries'])}00{_digits(13, rng)}"
    serial = _digits(4, rng)
    return STAND_IN_DIGITS + serial if bare else f"{STAND_IN_DIGITS[:3]}-{STAND_IN_DIGITS[3:]}-{serial}"


def _stand_in(kind: str, original: str, rng: random.Random) -> str:
    word: str = rng.choice(_WORDS)
    if kind == "word":
        return word.upper() if original.isupper() else word
    if kind in ("phone", "card", "iban", "national_id") or (kind == "secret" and original.isdigit()):
        return _number(kind, original.isdigit(), rng)
    if kind == "secret":
        noise = "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randint(6, 24)))
        return f"{noise[:4]}{STAND_IN_MARK}{noise[4:]}"
    other, reserved = rng.choice(_WORDS), rng.choice(_LISTS["domains"])
    domain = rng.choice([reserved, f"{other}.{reserved}", f"{other}.example"])
    if kind == "domain":
        return str(domain)
    return f"{word}{rng.choice(['', '', rng.randrange(100), '.' + rng.choice(_WORDS)])}@{domain}"


def _edits(text: str, vary: Mapping[str, str]) -> list[_Edit]:
    varied = [
        Personal(kind, *match.span())
        for pattern, kind in vary.items()
        for match in re.finditer(pattern, text)
        if match[0]
    ]
    taken = without_overlaps([*find_personal(text), *varied])
    if not taken:
        return []
    # Keyed on what stays, so that a stand-in cannot be used to confirm a guess at what it hides.
    rng = seeded_rng(*outside(text, [(each.start, each.end) for each in taken]))
    items = [(kind, text[start:end]) for kind, start, end in taken]
    stand_ins = {item: _stand_in(*item, rng) for item in dict.fromkeys(items)}
    return [_Edit(*place, stand_ins[item]) for place, item in zip(taken, items, strict=True)]


def _edited(text: str, edits: Sequence[_Edit]) -> tuple[str, Counter[str]]:
    edited = spliced(text, [(edit.start, edit.end) for edit in edits], [edit.stand_in for edit in edits])
    return edited, Counter(edit.kind for edit in edits)


def _moved(span: Span, edits: Sequence[_Edit]) -> Span:
    """Where a span lies after the edits. It takes in the whole of a stand-in that it touches."""
    start, end = span
    for edit in reversed(edits):
        growth = len(edit.stand_in) - (edit.end - edit.start)
        if edit.start < end:
            end = max(end, edit.end) + growth
        start = start + growth if edit.end <= start else min(start, edit.start)
    return start, end


def scrub_text(text: str, vary: Mapping[str, str]) -> tuple[str, Counter[str]]:
    return _edited(text, _edits(text, vary))


@lru_cache(4096)
def _scrubbed_note(note: str) -> str:
    return scrub_text(note, {})[0]


def scrub(row: Row, vary: Mapping[str, str]) -> Row:
    edits = _edits(row.text, vary)
    text, counts = _edited(row.text, edits)
    # These are published too, and a mail folder is often named after its owner's address.
    notes = {key: _scrubbed_note(row.provenance[key]) for key in ("file", "kind") if key in row.provenance}
    provenance = {**row.provenance, **notes}
    if not counts:
        return row if provenance == row.provenance else replace(row, provenance=provenance)
    provenance["scrubbed"] = dict(sorted(counts.items()))
    spans = tuple(_moved(span, edits) for span in row.spans)
    return replace(row, id=row_id(text, row.channel), text=text, spans=spans, provenance=provenance)
