"""From a source's file to its records, and from a record to one of its fields."""

import re
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from jmespath.exceptions import JMESPathError, ParseError

from dokima.core.errors import DokimaError
from dokima.core.sources import Reading
from dokima.corpus.enclosing import Mark, Surroundings
from dokima.corpus.formats import Parsed, parse
from dokima.corpus.queries import Searcher, holds
from dokima.tables.folders import partition_of
from dokima.tables.marks import MarkKind, mark_kind
from dokima.tables.names import candidates, key_for, name_key, spelt_like
from dokima.tables.records import column_records, json_records

_PLAIN_NAME = re.compile(r"""[^][!.|&=<>(){}'"`*@]+""")


class Record:
    def __init__(self, file: str, size: int, number: int, values: dict[str, Any], searcher: Searcher) -> None:
        self.file, self.file_size, self.number, self.values = file, size, number, values
        self._searcher = searcher
        self.text: Any = None
        """What `fields.text` selects."""
        self.marks: list[Mark] = []

    def __str__(self) -> str:
        return f"{self.file}, record {self.number}"

    def key(self, name: str) -> str | None:
        """The key that a name spells, whatever the capitals and spaces. A query spells none."""
        if name in self.values:
            return name
        return next(iter(spelt_like(name, self.values)), None) if _PLAIN_NAME.fullmatch(name) else None

    def usual_keys(self, role: str) -> tuple[str, ...]:
        return candidates(self.filled_keys(), role)

    def filled_keys(self) -> tuple[str, ...]:
        return tuple(key for key, value in self.values.items() if value is not None)

    def field(self, name: str, condition: bool = False) -> Any:
        """By its key; failing that, by JMESPath."""
        try:
            if (key := self.key(name)) is None:
                return self._searcher.search(name, self.values, condition)
            value = self.values[key]
            if condition:
                return holds(key, value)
            return None if value != value else value  # NaN is how pandas spells an empty cell
        except ParseError:  # a name such as "user prompt", in a record that lacks it
            return None
        except JMESPathError as error:
            raise DokimaError(f"{self}: the query {name!r} fails: {error}") from None

    def meets(self, condition: str | None) -> bool:
        return not condition or bool(self.field(condition, condition=True))


def read_records(path: Path, name: str, reading: Reading, place: str = "") -> list[Record]:
    """`place` is the source's own path, in which a folder such as `private=true` is a mark too."""
    parsed, searcher = parse(path, name, reading), Searcher()
    document = parsed.content
    if isinstance(document, dict) and not reading.records:
        document = column_records(document) or document
    items = _items(parsed._replace(content=document), name, reading, searcher)
    partition = partition_of(PurePosixPath(name).parent.parts)
    in_path = re.search(reading.path_fields, name) if reading.path_fields else None
    size = path.stat().st_size
    known: dict[str, Any] = {**partition, "_file": name, "_size": size}
    known |= {f"_{key}": value for key, value in (in_path.groupdict() if in_path else {}).items()}
    records = []
    for number, item in enumerate(items, 1):
        record = Record(name, size, number, known | {"_number": number}, searcher)
        record.values |= {str(k): v for k, v in item.items()} if isinstance(item, dict) else {"text": item}
        record.text = _text(record, reading.fields.text)
        records.append(record)

    around = Surroundings(document, _named_marks(reading))
    above = partition_of(PurePath(place).parts)
    of_file = [mark for holder in (parsed.heading, partition, above) for mark in around.on(holder)]
    of_file += map(_title_mark, parsed.titles)
    if len(items) > 1 and records[0].text is None and _is_header(*items[:2]):
        of_file += (mark._replace(certain=False) for mark in around.on(items[0]))
    texts = [record.text for record in records]
    for record, marks in zip(records, around.marks(items, texts, searcher.made), strict=True):
        record.marks = marks + of_file
        for mark in record.marks:  # so that `where` and `fields` can read them
            if record.key(mark.name) is None:
                record.values[mark.name] = mark.value
    return records


def _items(parsed: Parsed, name: str, reading: Reading, searcher: Searcher) -> list[Any]:
    content = parsed.content
    if reading.records:
        try:
            content = searcher.search(reading.records, content)
        except (JMESPathError, RecursionError) as error:
            raise DokimaError(f"{name}: the query {reading.records!r} fails: {error}") from None
    elif parsed.kind in ("json", "jsonl"):
        content = list(json_records(content, name))
    if reading.extract and isinstance(content, str):
        found = [match[1 if match.re.groups else 0] or "" for match in re.finditer(reading.extract, content)]
        return found if reading.join is None else [reading.join.join(found)]
    if content is None:
        return []
    return content if isinstance(content, list) else [content]


def _text(record: Record, field: str) -> Any:
    if field != "text":
        return record.field(field)
    try:
        key = key_for(record.filled_keys(), "text")
    except DokimaError as error:
        raise DokimaError(f"{record}: {error} Or name it in `fields.text`.") from None
    return key and record.field(key)


def _is_header(first: Any, second: Any) -> bool:
    """Some JSON Lines begin with a line about the file, which has nothing but marks in common with a row."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return False
    return all(mark_kind(str(key)) for key in first.keys() & second.keys())


def _named_marks(reading: Reading) -> dict[str, MarkKind]:
    fields: dict[MarkKind, str | None] = {
        "private": reading.fields.private,
        "license": reading.fields.license,
    }
    return {name_key(name): kind for kind, name in fields.items() if name and _PLAIN_NAME.fullmatch(name)}


def _title_mark(title: str) -> Mark:
    return Mark(
        "_title", title, "forbids" if mark_kind(title) in ("private", "forbids", "terms") else "level"
    )
