"""From a source's records to rows: choosing fields, filling, cutting and filtering."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import jmespath
import pyarrow as pa

from dokima.core.chance import dice, digest, fraction
from dokima.core.errors import DokimaError, did_you_mean
from dokima.core.limits import MAX_TEXT_CHARS
from dokima.core.rows import ATTACK, BENIGN, CHANNELS, Row, row_id
from dokima.core.sources import ByLabel, Fields, Fill, Reading, Source
from dokima.corpus.licences import reason_to_withhold
from dokima.corpus.places import at_seam
from dokima.corpus.records import Record, names_in, read_records
from dokima.corpus.screens import holds_payload
from dokima.corpus.store import Store
from dokima.corpus.tally import Tally
from dokima.tables.columns import keyword
from dokima.tables.labels import read_labels
from dokima.text.passages import passages

# More passages than this make sections that count as documents, or one book would be one group.
_SECTION_PASSAGES = 20
_USUAL_NAMES = {"license": ("license", "licence"), "private": ("private", "is_private")}
_NOT_PRIVATE = ("", "0", "false", "no", "n", "none", "public")


def _records(source: Source, reading: Reading, store: Store) -> Iterator[Record]:
    for name, path in store.files(source, reading.files):
        try:
            records = read_records(path, name, reading)
        except DokimaError as error:
            raise DokimaError(f"Source {source.name}: {error}") from None
        # A misspelt `private` would otherwise publish the very rows that it marks.
        for field in filter(None, reading.fields.model_dump().values()):
            if records and not any(r.has(field) or r.field(field) is not None for r in records):
                keys = [key for key in records[0].values if not key.startswith("_")]
                raise DokimaError(
                    f"Source {source.name}: {name} has no field {field!r}.{did_you_mean(field, keys)}"
                )
        yield from records


def _text(record: Record, reading: Reading) -> str:
    value = record.field(reading.fields.text)
    parts = value if isinstance(value, list) else [] if value is None else [value]
    if any(isinstance(part, dict | list) for part in parts):
        raise DokimaError(f"{record}: {reading.fields.text!r} holds a structure. Select the text within it.")
    # A lone surrogate cannot be stored.
    return "\n".join(map(str, parts)).encode("utf-8", "replace").decode().replace("\r\n", "\n")


def _fillings(source: Source, fill: Fill, store: Store) -> list[str]:
    records = (r for r in _records(source, fill, store) if not fill.where or r.field(fill.where))
    # A row carries only its source's licence, so a text on other terms cannot go into it.
    usable = (r for r in records if _value(fill.fields, r, "license", source.license) == source.license)
    return sorted({_text(record, fill) for record in usable if not _is_private(fill.fields, record)})


def _filled(text: str, fill: Fill, fillings: list[str]) -> Iterator[str]:
    if fill.slot and text.strip() and fill.slot not in text:
        raise DokimaError(f"The text {text[:60]!r} lacks the slot {fill.slot!r}, so nothing can go in.")
    rng = dice("fill", text)
    for filling in rng.sample(fillings, min(fill.each, len(fillings))):
        yield text.replace(fill.slot, filling) if fill.slot else "".join(at_seam(text, filling, rng))


def _value(fields: Fields, record: Record, name: str, default: Any = None) -> Any:
    field = getattr(fields, name)
    if field is None:
        field = next(filter(record.has, _USUAL_NAMES.get(name, (name,))), None)
    value = record.field(field) if field else None
    return default if value is None or not str(value).strip() else str(value).strip()


def _is_private(fields: Fields, record: Record) -> bool:
    columns = filter(record.has, _USUAL_NAMES["private"]) if fields.private is None else [fields.private]
    return any(keyword(record.field(column)) not in _NOT_PRIVATE for column in columns if column)


@cache
def _label(written: str, column: str, mapped: tuple[tuple[str, str], ...]) -> int | None:
    try:
        return read_labels(pa.table({column: [written]}), column, "", dict(mapped))[0]
    except DokimaError:
        return None


def _family(source: Source, record: Record, labels: Mapping[str, int]) -> str:
    family = (
        source.family
        if source.family and not source.fields.family
        else _value(source.fields, record, "family")
    )
    written, label = _value(source.fields, record, "label", ""), None
    if written or source.fields.label or isinstance(family, ByLabel):
        label = _label(written, source.fields.label or "label", tuple(source.labels.items()))
        if label is None:
            raise DokimaError(
                f"{record}: label {written!r} is neither attack nor benign.\n"
                'Map it in `labels`, or name the column in `fields.label` ("" for none).'
            )
    if isinstance(family, ByLabel):
        family = family.attack if label == ATTACK else family.benign
    if family not in labels:
        raise DokimaError(f"{record}: family {family!r} is not declared.{did_you_mean(str(family), labels)}")
    if label not in (None, labels[family]):
        raise DokimaError(
            f"{record}: its label is {label}, but family {family} has label {labels[family]}.\n"
            'For a file of both classes, write family = { attack = "...", benign = "..." }.'
        )
    return str(family)


def _blank_row(source: Source, record: Record, labels: Mapping[str, int], text: str) -> Row:
    """All that the record's passages share."""
    family = None if source.role == "protected" else _family(source, record, labels)
    channel = keyword(_value(source.fields, record, "channel", source.channel))
    if channel not in CHANNELS:
        raise DokimaError(f"{record}: channel {channel!r} is neither prompt nor document.")
    lang = keyword(_value(source.fields, record, "lang", source.lang or "")).partition("_")[0]
    licence = _value(source.fields, record, "license", source.license)
    if source.unlicensed and digest(text).startswith(source.unlicensed):
        licence = None
    private = source.private or _is_private(source.fields, record)
    notes = {
        "file": record.file,
        "kind": _value(source.fields, record, "kind"),
        "verbatim": source.verbatim,
    }
    key = _value(source.fields, record, "document")
    whole = (source.name, text) if source.cut or source.fill else None
    document = (source.documents_of or source.name, key) if key else whole
    return Row(
        "", "", labels[family] if family else BENIGN, family, channel,
        lang if len(lang) == 2 else None, source.name, licence, source.origin,
        document=digest(*document)[:16] if document else None,
        provenance={name: note for name, note in notes.items() if note},
        withheld="private" if private else reason_to_withhold(licence, source.terms and source.license),
    )  # fmt: skip


def _spans(source: Source, record: Record) -> tuple[tuple[int, int], ...]:
    if not (span := record.field("span" if source.fields.span is None else source.fields.span or "`null`")):
        return ()
    raw = str(record.field(source.fields.text))
    start, end = (len(raw[:at].replace("\r\n", "\n").lstrip()) for at in span)
    return ((start, min(end, len(raw.replace("\r\n", "\n").strip()))),)


def _rows(source: Source, record: Record, labels: Mapping[str, int], fillings: list[str]) -> Iterator[Row]:
    text = _text(record, source)
    if not text.strip():
        yield Row("", "", BENIGN, source=source.name)
        return
    blank = _blank_row(source, record, labels, text)
    written = text
    for pattern, replacement in source.replace:
        text = re.sub(pattern, replacement, text)
    texts = list(_filled(text, source.fill, fillings)) if source.fill else [text.strip()]
    if source.cut:
        texts = [passage for whole in texts for passage in passages(whole, source.cut.min, source.cut.max)]
    keyed = source.fields.document or _value(source.fields, record, "document")
    in_sections = source.cut and not keyed and len(texts) > 2 * _SECTION_PASSAGES
    room = source.max_file_share * record.file_size
    for number, piece in enumerate(texts):
        if len(piece) > MAX_TEXT_CHARS:
            raise DokimaError(
                f"{record}: a text is past the limit of {MAX_TEXT_CHARS:,} characters. Add `cut`."
            )
        room -= len(piece)
        row = replace(blank, id=row_id(piece, blank.channel), text=piece)
        if piece == written.strip():
            row = replace(row, spans=_spans(source, record))
        if in_sections:
            row = replace(row, document=f"{blank.document}-{number // _SECTION_PASSAGES}")
        yield row if source.max_file_share == 1 or room >= 0 else replace(row, id="")


def _check_where(source: Source, fields: set[str]) -> None:
    """A misspelt name is null in every record, so `Status != 'secret'` would keep them all."""
    if source.where and keyword(source.where) not in map(keyword, fields):
        for name in names_in(jmespath.compile(source.where).parsed):
            if name not in fields:
                hint = did_you_mean(name, fields)
                raise DokimaError(f"Source {source.name}: `where` reads {name!r}, which no record has.{hint}")


def read_source(source: Source, store: Store, labels: Mapping[str, int], tally: Tally) -> list[Row]:
    fillings = _fillings(source, source.fill, store) if source.fill else []
    rows: list[Row] = []
    unselected = 0
    fields: set[str] = set()
    for record in _records(source, source, store):
        fields.update(map(str, record.values))
        selected = not source.where or record.field(source.where)
        if (selected and source.private) or _is_private(source.fields, record):
            tally.private.add(_text(record, source))
        if selected:
            rows += _rows(source, record, labels, fillings)
        else:
            unselected += 1
    tally.private.update(row.text for row in rows if row.withheld == "private")
    account = tally.sources[source.name]
    account.read += len(rows) + unselected
    account.dropped += Counter({"filtered out": unselected})
    if not account.read:
        raise DokimaError(f"Source {source.name}: its files hold no record. Check `records` and `extract`.")
    _check_where(source, fields)
    rows = tally.drop(rows, lambda row: not row.text.strip(), "empty")
    rows = tally.drop(rows, lambda row: not row.id, "past max_file_share")
    rows = tally.drop(rows, lambda row: not _passes(source, row.text), "filtered out")
    if source.max_rows is not None:
        ranked = sorted({row.id for row in rows}, key=lambda id_: fraction("max_rows", id_))
        rows = tally.drop_ids(rows, set(ranked[source.max_rows :]), "past max_rows")
    if source.drop_payloads:
        rows = tally.drop(
            rows, lambda row: row.label == BENIGN and holds_payload(row.text), "holds a payload"
        )
    return rows


def _passes(source: Source, text: str) -> bool:
    return (
        source.min_chars <= len(text) <= (source.max_chars or len(text))
        and (not source.keep or bool(re.search(source.keep, text)))
        and not (source.drop and re.search(source.drop, text))
    )
