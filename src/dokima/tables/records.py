"""JSON and JSON Lines, and records given in Python."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.tables.columns import ABSENT, as_text, keyword, meanings, table_of


def read_json(stream: io.TextIOBase, where: str) -> pa.Table:
    """Either layout is read under either extension, as people mix them up."""
    lines = (line for line in stream if line.strip())
    first, more = next(lines, ""), next(lines, None) is not None
    stream.seek(0)
    if not first or (more and first.lstrip().startswith("{") and first.rstrip().endswith("}")):
        records = (_parse(line, where, number) for number, line in enumerate(stream, 1) if line.strip())
        return table_of_records(records, where)
    return table_of_records(_unwrap(_parse(stream.read(), where, 1), where), where)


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
    return table_of({as_text(name): column for name, column in columns.items()})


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


def _unwrap(document: Any, where: str) -> Iterator[Any]:
    """The records of a list, of {"data": [...]}, of {"train": [...], ...} or of an object of columns."""
    if not isinstance(document, dict):
        yield from document if isinstance(document, list) else [document]
        return
    lists = {name: value for name, value in document.items() if isinstance(value, list)}
    splits, roles = meanings("splits"), meanings("columns")
    texts = [value for name, value in document.items() if roles.get(keyword(name)) == "text"]
    if texts and all(isinstance(value, dict) for value in document.values()):  # pandas' default
        yield from ({name: column.get(key) for name, column in document.items()} for key in texts[0])
    elif texts and len(lists) == len(document) and len(set(map(len, lists.values()))) == 1:
        yield from (dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True))
    elif not lists or any(isinstance(text, str) for text in texts):
        yield document
    elif all(keyword(name) in splits for name in lists):
        for name, records in lists.items():
            yield from ({"split": name} | r if isinstance(r, dict) else r for r in records)
    elif len(lists) == 1:
        yield from next(iter(lists.values()))
    else:
        raise DokimaError(f"{where}: several keys hold lists ({', '.join(lists)}). Save one list of rows.")
