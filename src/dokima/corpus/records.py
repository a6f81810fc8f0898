"""From a source's file to its records, and from a record to one of its fields."""

import email
import email.policy
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import jmespath
import yaml
from jmespath.exceptions import JMESPathError, ParseError

from dokima.core.errors import DokimaError
from dokima.core.sources import Reading
from dokima.tables.columns import keyword, records
from dokima.tables.labels import class_names
from dokima.tables.read import read_table

_FORMATS = {
    **{f".{name}": name for name in ("csv", "tsv", "xlsx", "parquet", "json", "jsonl", "yaml")},
    **{".ndjson": "jsonl", ".yml": "yaml", ".txt": "text", ".rst": "text", ".eml": "mail"},
    **{".md": "markdown", ".mdx": "markdown", ".markdown": "markdown"},
}
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)
# The base loader keeps every scalar as text: the line `- no` is a word, not a truth value.
_YAML = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_keyword = lru_cache(4096)(keyword)


def _search(query: str, content: Any) -> Any:
    try:
        return jmespath.search(query, content)
    except TypeError:
        raise JMESPathError("it compares text with a number. Write to_number(FIELD).") from None


def names_in(condition: dict[str, Any]) -> Iterator[str]:
    """The record's own fields that a parsed JMESPath condition reads."""
    kind, children = condition["type"], condition["children"]
    if kind == "field":
        yield condition["value"]
    elif kind in ("comparator", "and_expression", "or_expression", "not_expression", "function_expression"):
        yield from (name for child in children for name in names_in(child))
    elif kind in ("subexpression", "index_expression"):
        yield from names_in(children[0])


class Record:
    def __init__(self, file: str, file_size: int, number: int, values: dict[str, Any]) -> None:
        self.file, self.file_size, self.number, self.values = file, file_size, number, values
        self.keys = {_keyword(str(key)): key for key in values}

    def __str__(self) -> str:
        return f"{self.file}, record {self.number}"

    def has(self, name: str) -> bool:
        return _keyword(name) in self.keys

    def field(self, name: str) -> Any:
        """By its key, whatever the capitals and spaces; failing that, by JMESPath."""
        if name in self.values or self.has(name):
            value = self.values[name if name in self.values else self.keys[_keyword(name)]]
            return None if value != value else value  # NaN is how pandas spells an empty cell
        try:
            return _search(name, self.values)
        except ParseError:  # a name such as "user prompt", in a record that lacks it
            return None
        except JMESPathError as error:
            raise DokimaError(f"{self}: the query {name!r} fails: {error}") from None


def _table(path: Path, name: str, kind: str, reading: Reading) -> list[dict[str, Any]]:
    # The table reader goes by the suffix, which cached files lack, and names the file in its messages.
    with tempfile.TemporaryDirectory() as folder:
        named = Path(folder, f"{PurePosixPath(name).stem}.{kind}")
        if reading.encoding == Reading().encoding or kind in ("xlsx", "parquet"):
            shutil.copyfile(path, named)
        else:
            named.write_bytes(path.read_bytes().decode(reading.encoding).encode())
        try:
            table = read_table(named, [reading.fields.text])
        except DokimaError as error:
            raise DokimaError(str(error).replace(str(named), name)) from None
    found = list(records(table))
    for column in table.column_names:
        if names := class_names(table, column):
            for record in found:
                record[column] = names.get(str(record[column]), record[column])
    return found


def _json_lines(text: str) -> Iterator[Any]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            yield from [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number}: {error.msg}") from None


def _mail(path: Path) -> str:
    message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    return f"Subject: {message['subject'] or ''}\n\n{body.get_content() if body else ''}"


def _content(path: Path, name: str, kind: str, reading: Reading) -> Any:
    # A query is written for the file as it stands. Without one, JSON is a table in any of its usual layouts.
    if kind in ("csv", "tsv", "xlsx", "parquet") or (kind in ("json", "jsonl") and not reading.records):
        return _table(path, name, kind, reading)
    if kind == "mail":
        return _mail(path)
    text = path.read_text(encoding=reading.encoding)
    if kind == "json":
        return json.loads(text)
    if kind == "jsonl":
        return list(_json_lines(text))
    if kind == "yaml":
        return yaml.load(text, _YAML)
    return _FRONT_MATTER.sub("", text) if kind == "markdown" else text


def _extracted(text: str, pattern: str, join: str | None) -> list[str]:
    found = [match[1 if match.re.groups else 0] or "" for match in re.finditer(pattern, text)]
    return found if join is None else [join.join(found)]


def read_records(path: Path, name: str, reading: Reading) -> list[Record]:
    kind = reading.format or _FORMATS.get(PurePosixPath(name).suffix.lower())
    if kind is None:
        raise DokimaError(f"{name}: its suffix names no format. Give `format`, or narrow `files`.")
    try:
        content = _content(path, name, kind, reading)
        if reading.records:
            content = _search(reading.records, content)
    except UnicodeError as error:
        raise DokimaError(f"{name} is not {reading.encoding} text ({error}). Give its `encoding`.") from None
    except (ValueError, LookupError, RecursionError, yaml.YAMLError) as error:
        raise DokimaError(f"{name} cannot be read as {kind}: {error}") from None
    if reading.extract and isinstance(content, str):
        content = _extracted(content, reading.extract, reading.join)
    in_path = re.search(reading.path_fields, name) if reading.path_fields else None
    size = path.stat().st_size
    known = {"_file": name, "_size": size}
    known |= {f"_{key}": value for key, value in (in_path.groupdict() if in_path else {}).items()}
    items = content if isinstance(content, list) else [] if content is None else [content]
    return [
        Record(
            name,
            size,
            number,
            {**known, "_number": number, **(item if isinstance(item, dict) else {"text": item})},
        )
        for number, item in enumerate(items, 1)
    ]
