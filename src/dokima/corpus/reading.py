"""From a source's records to rows: choosing fields, filling, cutting and filtering."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from dokima.core.errors import DokimaError, did_you_mean
from dokima.core.hashing import digest, fraction, seeded_rng
from dokima.core.limits import MAX_TEXT_CHARS
from dokima.core.rows import BENIGN, Row, row_id
from dokima.core.sources import Fill, Reading, Source
from dokima.corpus.fields import cell, channel_in, family_of, lang_of, spans_of
from dokima.corpus.licences import reason_to_withhold
from dokima.corpus.places import at_seam
from dokima.corpus.queries import own_names
from dokima.corpus.records import Record, read_records
from dokima.corpus.scrub import scrub_text
from dokima.corpus.store import Store
from dokima.corpus.tally import Tally
from dokima.corpus.terms import is_private, licence_of, require_accounted
from dokima.corpus.word_filters import holds_payload
from dokima.tables.columns import cell_text
from dokima.tables.names import reference, spelt_like
from dokima.text.passages import passages

# More passages than this make sections that count as documents, or one book would be one group.
_SECTION_PASSAGES = 20
_PAST_FILE_SHARE = "past"  # in place of the id of a row that is only counted, and then dropped


def _records(source: Source, reading: Reading, store: Store) -> Iterator[Record]:
    for name, path in store.files(source, reading.files):
        records = read_records(path, name, reading, source.path or "")
        # A misspelt `private` would otherwise publish the very rows that it marks.
        for role, field in reading.fields.model_dump().items():
            if field and records and not any(_has(record, role, field) for record in records):
                keys = [key for key in records[0].values if not key.startswith("_")]
                raise DokimaError(f"{name} has no field {field!r}.{did_you_mean(field, keys)}")
        yield from records


def _has(record: Record, role: str, field: str) -> bool:
    return bool(record.key(field)) or (record.text if role == "text" else record.field(field)) is not None


def _text(record: Record, reading: Reading) -> str:
    parts = [
        part for part in (record.text if isinstance(record.text, list) else [record.text]) if part is not None
    ]
    if any(isinstance(part, dict | list) for part in parts):
        raise DokimaError(f"{record}: {reading.fields.text!r} holds a structure. Select the text within it.")
    text = "\n".join(cell_text(part) if isinstance(part, bytes) else str(part) for part in parts)
    # A lone surrogate cannot be stored.
    return text.encode("utf-8", "replace").decode().replace("\r\n", "\n")


def _replaced(text: str, reading: Reading) -> str:
    for pattern, replacement in reading.replace:
        text = re.sub(pattern, replacement, text)
    return text


def _selected(source: Source, reading: Reading, store: Store, tally: Tally) -> tuple[list[Record], int]:
    """The records that meet `where`, and how many do not. Every private text goes into the tally."""
    chosen, others = [], 0
    names: set[str] = set()
    for record in _records(source, reading, store):
        names.update(record.values)
        selected = record.meets(reading.where)
        if (selected and source.private) or is_private(record, reading):
            tally.private.add(_text(record, reading))
        if selected:
            chosen.append(record)
        else:
            others += 1
    for condition in (reading.where, reading.fields.private):
        if condition and names:
            _check_names(condition, names)
    if source.role == "pool" and not source.private:
        for record in chosen:
            require_accounted(record, reading)
    return chosen, others


def _check_names(condition: str, names: set[str]) -> None:
    """A misspelt name is null in every record, so `staus != 'secret'` would keep them all."""
    if spelt_like(condition, names):  # a column's name, and no query
        return
    for name in own_names(condition):
        if not spelt_like(name, names):
            hint = did_you_mean(name, sorted(names))
            raise DokimaError(f"The condition {condition!r} reads {name!r}, which no record has.{hint}")


def _fillings(source: Source, fill: Fill, store: Store, tally: Tally) -> list[str]:
    records, _ = _selected(source, fill, store, tally)
    # A row carries only its source's licence, so a text on other terms cannot go into it.
    usable = (record for record in records if licence_of(record, fill, source.license) == source.license)
    return sorted({_replaced(_text(record, fill), fill) for record in usable if not is_private(record, fill)})


def _filled(source: Source, text: str, fill: Fill, fillings: list[str]) -> Iterator[str]:
    if fill.slot and text.strip() and fill.slot not in text:
        raise DokimaError(f"The text {text[:60]!r} lacks the slot {fill.slot!r}, so nothing can go in.")
    # A published choice that hung on a scrubbed number would confirm guesses at that number.
    rng = seeded_rng("fill", scrub_text(text, {})[0] if source.role == "pool" else text)
    for filling in rng.sample(fillings, min(fill.each, len(fillings))):
        yield text.replace(fill.slot, filling) if fill.slot else "".join(at_seam(text, filling, rng))


def _blank_row(source: Source, record: Record, labels: Mapping[str, int], text: str, key: str | None) -> Row:
    """All that the record's passages share. `document` only ties rows together; a release renames it."""
    family = None if source.role == "protected" else family_of(source, record, labels)
    licence = licence_of(record, source, source.license)
    if source.unlicensed and digest(text).startswith(source.unlicensed):
        licence = None
    private = source.private or is_private(record, source)
    notes = {"file": record.file, "kind": cell(source, record, "kind"), "verbatim": source.verbatim}
    whole = (source.name, text) if source.cut or source.fill else None
    document = (source.documents_of or source.name, key) if key else whole
    return Row(
        id="",
        text="",
        label=labels[family] if family else BENIGN,
        family=family,
        channel=channel_in(source, record),
        lang=lang_of(source, record),
        source=source.name,
        license=licence,
        origin=source.origin,
        document=digest(*document)[:16] if document else None,
        provenance={name: note for name, note in notes.items() if note},
        withheld="private" if private else reason_to_withhold(licence, source.terms and source.license),
    )


def _rows(source: Source, record: Record, labels: Mapping[str, int], fillings: list[str]) -> Iterator[Row]:
    written = _text(record, source)
    if not written.strip():
        yield Row("", "", BENIGN, source=source.name)
        return
    key = reference(cell(source, record, "document"))
    blank, text = _blank_row(source, record, labels, written, key), _replaced(written, source)
    texts = list(_filled(source, text, source.fill, fillings)) if source.fill else [text.strip()]
    if source.cut:
        texts = [passage for whole in texts for passage in passages(whole, source.cut.min, source.cut.max)]
    if texts == [written.strip()] and (spans := spans_of(source, record)):
        blank = replace(blank, spans=spans)
    in_sections = source.cut and not (source.fields.document or key) and len(texts) > 2 * _SECTION_PASSAGES
    room = source.max_file_share * record.file_size
    for number, piece in enumerate(texts):
        if len(piece) > MAX_TEXT_CHARS:
            raise DokimaError(
                f"{record}: a text is past the limit of {MAX_TEXT_CHARS:,} characters. Add `cut`."
            )
        room -= len(piece)
        row = replace(blank, id=row_id(piece, blank.channel), text=piece)
        if in_sections:
            row = replace(row, document=f"{blank.document}-{number // _SECTION_PASSAGES}")
        fits = source.max_file_share == 1 or room >= 0
        yield row if fits else replace(row, id=_PAST_FILE_SHARE)


def read_source(source: Source, store: Store, labels: Mapping[str, int], tally: Tally) -> list[Row]:
    try:
        fillings = _fillings(source, source.fill, store, tally) if source.fill else []
        records, unselected = _selected(source, source, store, tally)
        rows = [row for record in records for row in _rows(source, record, labels, fillings)]
    except DokimaError as error:
        named = f"Source {source.name}"
        raise DokimaError(str(error) if str(error).startswith(named) else f"{named}: {error}") from None
    except RecursionError:
        raise DokimaError(f"Source {source.name}: a record is nested too deeply. Flatten it.") from None
    tally.private.update(row.text for row in rows if row.withheld == "private")
    account = tally.sources[source.name]
    account.read += len(rows) + unselected
    account.dropped += Counter({"filtered out": unselected})
    if not account.read:
        raise DokimaError(f"Source {source.name}: its files hold no record. Check `records` and `extract`.")
    rows = tally.drop(rows, lambda row: not row.text.strip(), "empty")
    rows = tally.drop(rows, lambda row: row.id == _PAST_FILE_SHARE, "past max_file_share")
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
