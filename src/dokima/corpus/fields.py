"""What a record says of its rows, by the rules that hold for any table's columns."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError, did_you_mean
from dokima.core.rows import ATTACK, Channel, Span
from dokima.core.sources import ByLabel, Source
from dokima.corpus.records import Record
from dokima.tables.labels import read_labels
from dokima.tables.marks import is_blank
from dokima.tables.names import SPELLINGS, channel_of, language, name_key, words_of

_PAIR = re.compile(r"[\[(]?(\d{1,9})(?:, ?|[-:])(\d{1,9})[\])]?")


def cell(source: Source, record: Record, role: str) -> str:
    """The field that the source names, or else the record's usual one. Blank if there is none."""
    field = getattr(source.fields, role)
    if field is None:
        field = next(iter(record.usual_keys(role)), "")
    return _stripped(record.field(field) if field else None)


def _stripped(value: Any) -> str:
    return "" if is_blank(value) else str(value).strip()


@cache
def _label(written: str, column: str, mapped: tuple[tuple[str, str], ...]) -> int | None:
    try:
        return read_labels(pa.table({column: [written]}), column, "", dict(mapped))[0]
    except DokimaError:
        return None


def _label_of(source: Source, record: Record, needed: bool) -> int | None:
    field, mapped = source.fields.label, tuple(source.labels.items())
    named_keys = (field,) if field else ()  # "" means that there is no such column
    keys = record.usual_keys("label") if field is None else named_keys
    named = bool(field) or any(name_key(key) == "label" for key in keys)
    if not (named or needed):  # `type` or `target` may mean anything, but not `is_injection`
        keys = tuple(key for key in keys if set(words_of(key)) & set(SPELLINGS["labels"]["attack"]))
    written = {key: _stripped(record.field(key)) for key in keys}
    found = {_label(text, key, mapped) for key, text in written.items()} - {None}
    if len(found) > 1:
        raise DokimaError(
            f"{record}: {' and '.join(keys)} disagree on the label. Name one in `fields.label`."
        )
    shown = next(iter(written.values()), "")
    if not found and (needed or field or (named and shown)):
        raise DokimaError(
            f"{record}: label {shown[:60]!r} is neither attack nor benign.\n"
            'Map it in `labels`, or name the column in `fields.label` ("" for none).'
        )
    return next(iter(found), None)


def family_of(source: Source, record: Record, labels: Mapping[str, int]) -> str:
    family = source.family if source.family and not source.fields.family else cell(source, record, "family")
    label = _label_of(source, record, needed=isinstance(family, ByLabel))
    if isinstance(family, ByLabel):
        family = family.attack if label == ATTACK else family.benign
    if family not in labels:
        raise DokimaError(f"{record}: family {family!r} is not declared.{did_you_mean(family, labels)}")
    if label not in (None, labels[family]):
        raise DokimaError(
            f"{record}: its label is {label}, but family {family} has label {labels[family]}.\n"
            'For a file of both classes, write family = { attack = "...", benign = "..." }; '
            'if that is no label, fields.label = "".'
        )
    return family


def channel_in(source: Source, record: Record) -> Channel:
    try:
        return channel_of(cell(source, record, "channel"), source.channel)
    except DokimaError as error:
        raise DokimaError(f"{record}: {error}") from None


def lang_of(source: Source, record: Record) -> str | None:
    # Under `language`, "go" and "sh" are programming languages, so what the source states comes first.
    if source.lang and not (source.fields.lang or record.key("lang")):
        return source.lang
    lang = language(cell(source, record, "lang")) or source.lang
    return lang if lang and len(lang) == 2 else None


def spans_of(source: Source, record: Record) -> tuple[Span, ...]:
    """The record's `span`, as offsets into its text once that is stripped and has plain line ends."""
    written, raw = cell(source, record, "span"), str(record.text)
    pair = _PAIR.fullmatch(written)
    if pair and int(pair[1]) < int(pair[2]) <= len(raw):
        length = len(raw.replace("\r\n", "\n").strip())
        start, end = (len(raw[: int(at)].replace("\r\n", "\n").lstrip()) for at in pair.groups())
        return ((start, min(end, length)),) if start < min(end, length) else ()
    if written and source.fields.span:
        raise DokimaError(f"{record}: span {written[:40]!r} is not [start, end] within its text. Correct it.")
    return ()
