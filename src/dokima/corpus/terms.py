"""What a record's marks come to: whether it is private, its licence, and what the blueprint must explain."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from dokima.core.errors import DokimaError
from dokima.core.sources import Reading
from dokima.corpus.enclosing import Mark
from dokima.corpus.queries import filtered_on, names_in
from dokima.corpus.records import Record
from dokima.tables.marks import is_blank, is_on, may_restrict
from dokima.tables.names import name_key, truth_of

_OUR_OWN_MARK = "withheld"  # on the rows that a build kept back; `fields.private = ""` does not lift it
_LICENCE_KEYS = ("spdx_id", "id", "type", "name")


@lru_cache(1024)
def _read_by(*queries: str | None) -> frozenset[str]:
    return frozenset(name_key(name) for query in queries for name in names_in(query))


def _heeded(record: Record, reading: Reading) -> Iterator[Mark]:
    """The marks that the blueprint has not waived."""
    waived = {name_key(name) for name in reading.not_marks}
    unread = [kind for kind in ("private", "license") if getattr(reading.fields, kind) == ""]
    for mark in record.marks:
        if name_key(mark.name) not in waived and (mark.kind not in unread or mark.name == _OUR_OWN_MARK):
            yield mark


def is_private(record: Record, reading: Reading) -> bool:
    if reading.fields.private and is_on(record.field(reading.fields.private)):
        return True
    return any(m.kind == "private" and m.certain and is_on(m.value) for m in _heeded(record, reading))


def licence_of(record: Record, reading: Reading, default: str | None) -> str | None:
    """Every licence that is stated on the way in to the text applies to it."""
    field = reading.fields.license
    marks = (
        m for m in _heeded(record, reading) if m.kind == "license" and m.certain and not (field and m.own)
    )
    stated = [record.field(field) if field else None, *(mark.value for mark in marks)]
    names = list({name.casefold(): name for value in stated for name in _licences(value)}.values())
    if len(names) < 2:
        return names[0] if names else default
    return " AND ".join(f"({name})" if " " in name else name for name in sorted(names))


def _licences(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        yield from (name for each in value for name in _licences(each))
    elif isinstance(value, dict) and value:
        yield next((str(value[key]) for key in _LICENCE_KEYS if value.get(key)), "unknown")
    elif not is_blank(value):
        yield str(value).strip()


def require_accounted(record: Record, reading: Reading) -> None:
    """Stop at a field that may forbid publishing this record, unless the blueprint reads it or waives it."""
    for mark in _heeded(record, reading):
        obeyed = mark.certain and mark.kind in ("private", "license")
        if obeyed or not may_restrict(mark.kind, mark.value) or _is_content(mark, record, reading):
            continue
        tested = _is_tested(mark, record, reading)
        if (not tested or _plainly_forbids(mark)) and not is_private(record, reading):
            raise DokimaError(f"{record}: {_advice(mark, tested)}")


def _plainly_forbids(mark: Mark) -> bool:
    """No condition excuses such a value. `visibility != 'private'` was not meant to let "Private" through."""
    if mark.kind in ("permits", "shows"):
        return truth_of(mark.value) is False
    is_number = str(mark.value).isdigit()  # a `sensitivity` of 1 may be the lowest grade
    return may_restrict("level", mark.value) or (truth_of(mark.value) is True and not is_number)


def _advice(mark: Mark, tested: bool) -> str:
    name = mark.name[:120]
    quoted = json.dumps(name, ensure_ascii=False)
    field = name if name.isidentifier() and name.isascii() else quoted
    tests = {"permits": "!= 'true'", "shows": "== 'false'", "level": "!= 'public'"}
    query = f"{field} {tests[mark.kind]}" if mark.kind in tests else name
    role = "license" if mark.kind in ("terms", "license") else "private"
    fault = ", and the source's conditions let it through" if tested else ""
    return (
        f'the field "{name}" is {str(mark.value)[:40]!r}, which may forbid publishing it{fault}.\n'
        f"To obey it, write fields.{role} = {json.dumps(query, ensure_ascii=False)} in the source, or test "
        f"it in `where`. If it means something else, write not_marks = [{quoted}]."
    )


def _is_content(mark: Mark, record: Record, reading: Reading) -> bool:
    """The field is no mark, as the source takes its texts, its label or its licence from it."""
    key, fields = name_key(mark.name), reading.fields
    holds_text = isinstance(mark.value, dict | list) or mark.value is record.text
    if holds_text and key in _read_by(reading.records, fields.text):
        return key not in _filtered_on(reading)
    return key in _read_by(fields.license, fields.label) and _is_unanimous(mark, record)


def _is_tested(mark: Mark, record: Record, reading: Reading) -> bool:
    key = name_key(mark.name)
    in_condition = key in _read_by(reading.where, reading.fields.private)
    return key in _filtered_on(reading) or (in_condition and _is_unanimous(mark, record))


def _filtered_on(reading: Reading) -> set[str]:
    return {name_key(name) for query in (reading.records, reading.fields.text) for name in filtered_on(query)}


def _is_unanimous(mark: Mark, record: Record) -> bool:
    """A query sees only the innermost field of a name, so an outer one that disagrees was never read."""
    key = name_key(mark.name)
    return len({is_on(each.value) for each in record.marks if name_key(each.name) == key}) == 1
