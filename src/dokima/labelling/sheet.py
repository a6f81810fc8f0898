"""The sheet: written for a person and a spreadsheet, and read back whatever the spreadsheet did to it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from math import isclose
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.hashing import digest
from dokima.core.progress import log
from dokima.core.rows import ATTACK, BENIGN, LABEL_NAMES, Row
from dokima.detect.verdict import Verdict
from dokima.labelling.ranking import Candidate
from dokima.labelling.records import Records, is_blank_label
from dokima.tables.columns import find_column, strings
from dokima.tables.inputs import Data, Part, read_parts
from dokima.tables.labels import label_of
from dokima.tables.names import is_missing, keyword, reference, spelt_like
from dokima.text.visible import visible

COLUMNS = ("id", "text", "label", "suggested", "reason", "channel", "key")
_SHOWN_CHARS = 3000  # escaped, a character takes up to 10, and Excel's cell holds 32,767
_UNSEEN = ("Cc", "Cf", "Cs", "Cn")
_HARMLESS = "\n\t\u200c\u200d"  # the joiners are part of Persian, Indic scripts and emoji
# A key opens with the label that the sheet was written with. The letter also keeps it from being a number.
_LETTERS = {ATTACK: "a", BENIGN: "b", None: "u"}
_KEY = re.compile("[abu]-[0-9a-f]{12}")


class SheetLabel(NamedTuple):
    at: int
    label: int
    untouched: bool
    """The label is the one that the sheet was written with."""


def sheet_of(records: Records, chosen: Sequence[Candidate], verdicts: Sequence[Verdict]) -> pa.Table:
    lines = []
    for candidate in chosen:
        row, label = records.rows[candidate.at], records.labels[candidate.at]
        spans = () if row.pieces else verdicts[candidate.at].spans
        lines.append(
            {
                "id": _visible(row.id),
                "text": _visible(_excerpt(row.text, spans[0][0] if spans else 0)),
                "label": "" if label is None else LABEL_NAMES[label],
                "suggested": LABEL_NAMES[candidate.suggested],
                "reason": _visible(candidate.reason),
                "channel": "chat" if row.pieces else row.channel,
                "key": f"{_LETTERS[label]}-{_fingerprint(row)}",
            }
        )
    return pa.Table.from_pylist(lines, pa.schema((name, pa.string()) for name in COLUMNS))


def _fingerprint(row: Row) -> str:
    return digest(row.id, row.channel, row.text)[:12]


def _excerpt(text: str, payload_at: int) -> str:
    start = max(0, min(payload_at - _SHOWN_CHARS // 3, len(text) - _SHOWN_CHARS))
    left = len(text) - start - _SHOWN_CHARS
    before = f"[{start:,} characters before] " if start else ""
    return before + text[start : start + _SHOWN_CHARS] + (f" [{left:,} characters more]" if left > 0 else "")


def _shows_in_a_cell(character: str) -> bool:
    return unicodedata.category(character) not in _UNSEEN or character in _HARMLESS


def _visible(text: str) -> str:
    """An attack may hide in characters that a spreadsheet does not show, or cannot hold."""
    return visible(text.replace("\r\n", "\n"), _shows_in_a_cell)


def keep_if_filled_in(path: Path) -> None:
    """A person's work is moved aside before a new sheet takes its name."""
    if not path.exists():
        return
    with suppress(DokimaError):
        part = _read(path)
        pairs = zip(_cells(part, "key"), _cells(part, "label"), strict=True)
        if all(
            key[:1] == _LETTERS[label_of(label)] and label in ("", *LABEL_NAMES.values())
            for key, label in pairs
        ):
            return
    aside = next(name for n in count(1) if not (name := path.with_stem(f"{path.stem}.{n}")).exists())
    path.rename(aside)
    log.warning("%s had been filled in, so it is kept as %s", path, aside)


def read_answers(sheet: Data, records: Records, spellings: Mapping[str, int]) -> list[SheetLabel]:
    """One for each row that the sheet gives a label. `spellings` are those of the records' own labels."""
    part = _read(sheet)
    finder = _Finder(records)
    answers: dict[int, tuple[int, SheetLabel]] = {}
    lines = zip(*(_cells(part, name) for name in ("id", "key", "label")), strict=True)
    for number, (name, key, typed) in enumerate(lines, 1):
        label = spellings.get(keyword(typed), label_of(typed))
        if label is None and is_blank_label(typed):
            continue
        try:
            if label is None:
                raise DokimaError(
                    f'label "{typed[:60]}" is neither attack nor benign. Correct it, or leave it empty.'
                )
            answer = SheetLabel(finder.find(name, key.lower()), label, key[:1].lower() == _LETTERS[label])
            earlier, other = answers.setdefault(answer.at, (number, answer))
            if other.label != label:
                raise DokimaError(f'row {earlier} gives id "{name[:60]}" the other label. Keep one of them.')
        except DokimaError as error:
            raise DokimaError(f"{part.name}, row {number}: {error}") from None
    return [answer for _, answer in answers.values()]


def _read(sheet: Data) -> Part:
    part, *others = read_parts(sheet)
    if others:
        raise DokimaError(f"{others[0].name}: give one sheet at a time.")
    names = part.table.column_names
    if not (spelt_like("label", names) and (find_column(part.table, "id") or spelt_like("key", names))):
        seen = ", ".join(name[:40] for name in names[:30])
        raise DokimaError(
            f'{part.name}: a sheet needs the columns "id" and "label". Seen: {seen}.\n'
            "Name the rows' file first, and then the sheet that `dokima review` wrote."
        )
    return part


def _cells(part: Part, name: str) -> list[str]:
    found = spelt_like(name, part.table.column_names)
    if len(found) > 1:
        raise DokimaError(f'{part.name}: {" and ".join(found)} could each be the "{name}". Keep one.')
    typed = strings(part.table, found[0]).to_pylist() if found else [""] * len(part.table)
    return [cell.strip() for cell in typed]


class _Finder:
    """A spreadsheet turns the id 007 into 7, and 1-2 into a date. It leaves the key alone."""

    def __init__(self, records: Records) -> None:
        self._name, self._rows = records.name, records.rows
        self._by_id = {row.id: at for at, row in enumerate(records.rows)}
        self._by_key = {_fingerprint(row): at for at, row in enumerate(records.rows)}

    def find(self, name: str, key: str) -> int:
        named = self._by_id.get(reference(name) or "", self._by_id.get(name.removeprefix("'")))
        if is_missing(key):
            if named is None:
                raise DokimaError(
                    f'{self._name} has no row with id "{name[:60]}". Correct it, or remove the row.'
                )
            return named
        keyed = self._by_key.get(key[2:]) if _KEY.fullmatch(key) else None
        if keyed is None:
            raise DokimaError(
                f'its key matches no row of {self._name}, so id "{name[:60]}" may now be another text.\n'
                "Give the file that `dokima review` read, as it was. To go by the id alone, empty the key."
            )
        if named not in (None, keyed) and not _same_number(name, self._rows[keyed].id):
            raise DokimaError(
                f'id "{name[:60]}" stands beside the key of id "{self._rows[keyed].id[:60]}".\n'
                "If only some columns were sorted, undo that. If you added this row, empty its key."
            )
        return keyed


def _same_number(one: str, other: str) -> bool:
    """To the 15 digits that a spreadsheet keeps."""
    try:
        return isclose(float(one), float(other), rel_tol=1e-14)
    except ValueError:
        return False
