"""JSON and JSON Lines, and records given in Python."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.tables.columns import ABSENT, cell_text, table_of
from dokima.tables.marks import is_blank, is_metadata, is_on, mark_kind
from dokima.tables.names import keyword, meanings, role_of


def parse_json(stream: io.TextIOBase, where: str) -> Any:
    """The document; JSON Lines are an iterator. The extension has no say, as people mix them up."""
    lines = (line for line in stream if line.strip())
    first, more = next(lines, ""), next(lines, None) is not None
    stream.seek(0)
    if not first or (more and first.lstrip().startswith("{") and first.rstrip().endswith("}")):
        return parse_lines(stream, where)
    return _parse(stream.read(), where, 1)


def parse_lines(lines: Iterable[str], where: str) -> Iterator[Any]:
    # Files joined with cat keep their byte order marks.
    numbered = enumerate((line.removeprefix("\ufeff") for line in lines), 1)
    return (_parse(line, where, number) for number, line in numbered if line.strip())


def table_of_records(records: Iterable[Any], where: str) -> pa.Table:
    columns: dict[str, list[Any]] = {}
    for count, record in enumerate(records):
        if isinstance(record, str):
            record = {"text": record}
        elif not isinstance(record, dict | Mapping):
            raise DokimaError(f'{where}, row {count + 1}: a row must be an object such as {{"text": ...}}.')
        if record.keys() != columns.keys():
            columns |= {name: [ABSENT] * count for name in record if name not in columns}
        for name, column in columns.items():
            column.append(record.get(name, ABSENT))
    return table_of({cell_text(name): column for name, column in columns.items()})


def _parse(text: str, where: str, line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise DokimaError(
            f"{where}, line {line + error.lineno - 1}: not valid JSON at "
            f'"{text[error.pos : error.pos + 20].strip()}" ({error.msg}). Correct or remove it.'
        ) from error
    except (RecursionError, ValueError) as error:
        raise DokimaError(f"{where}, line {line}: this JSON cannot be read ({error}).") from error


def json_records(document: Any, where: str) -> Iterable[Any]:
    """The records of a list, of {"data": [...]}, of {"train": [...], ...} or of an object of columns."""
    if not isinstance(document, dict):
        return document if isinstance(document, list | Iterator) else [document]
    if (rows := column_records(document)) is not None:
        return rows
    lists = {
        name: value
        for name, value in document.items()
        if isinstance(value, list) and mark_kind(name) != "license"
    }
    if not lists or any(isinstance(v, str) and role_of(name) == "text" for name, v in document.items()):
        return [document]
    if _is_one_chat(document):
        return [document]
    marks: dict[str, Any] = {}
    about = [value for name, value in document.items() if is_metadata(name) and isinstance(value, dict)]
    for holder in (*about, {name: value for name, value in document.items() if name not in lists}):
        marks = _inside(marks, {name: value for name, value in holder.items() if mark_kind(name)})
    if all(keyword(name) in meanings("splits") for name in lists):
        return [_inside({"split": name} | marks, record) for name in lists for record in lists[name]]
    if len(lists) > 1:
        raise DokimaError(f"{where}: several keys hold lists ({', '.join(lists)}). Save one list of rows.")
    return [_inside(marks, record) for record in next(iter(lists.values()))]


def _is_one_chat(document: Mapping[str, Any]) -> bool:
    """Its messages are not the rows, since it has a label or an id of its own."""
    roles = set(map(role_of, document))
    if "messages" not in roles or not roles & {"label", "id"}:
        return False
    chats = [
        value for key, value in document.items() if role_of(key) == "messages" and isinstance(value, list)
    ]
    return all(isinstance(message, dict) and "role" in message for chat in chats for message in chat)


def column_records(document: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of an object of columns; None if it is not one."""
    texts = [value for name, value in document.items() if role_of(name) == "text"]
    columns = document.values()
    if texts and all(isinstance(column, dict) for column in columns):  # pandas' default
        return [{name: column.get(key) for name, column in document.items()} for key in texts[0]]
    if texts and all(isinstance(column, list) for column in columns) and len(set(map(len, columns))) == 1:
        return [dict(zip(document, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return None


def _inside(wrapper: Mapping[str, Any], record: Any) -> Any:
    """What the wrapper says goes with each record, or a split copy would lose its privacy mark."""
    if not wrapper or not isinstance(record, dict | str):
        return record
    own = dict(record) if isinstance(record, dict) else {"text": record}
    for name, value in wrapper.items():
        if is_blank(own.get(name)) or (mark_kind(name) == "private" and is_on(value)):
            own[name] = value
    return own
