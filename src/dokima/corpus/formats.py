"""A source's file, parsed: what it holds, and what it says of itself."""

import email
import email.policy
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import yaml

from dokima.core.errors import DokimaError
from dokima.core.sources import Reading
from dokima.tables.columns import records
from dokima.tables.compressed import suffix_of, unpacked
from dokima.tables.labels import class_names
from dokima.tables.read import open_text, read_as
from dokima.tables.records import parse_json, parse_lines

_TABLES = ("csv", "tsv", "xlsx", "parquet")
_FORMATS = {
    **{f".{name}": name for name in (*_TABLES, "json", "jsonl", "yaml")},
    **{".ndjson": "jsonl", ".yml": "yaml", ".txt": "text", ".rst": "text", ".eml": "mail"},
    **{".md": "markdown", ".mdx": "markdown", ".markdown": "markdown"},
}
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_SETTING = re.compile(r"""^[ \t]*["']?(\w[\w ?-]{0,60})["']?[ \t]*[:=][ \t]*["']?([^"'#\n]*)""", re.M)
# The `Sensitivity` of RFC 2156, and what mail gateways add in its place.
_MAIL_LEVEL = re.compile(r"(sensitivity|classification)$", re.I)
_MAIL_PRIVATE = re.compile(r"personal|private|confidential|internal|restricted|secret", re.I)
_DEEPEST_YAML, _MOST_REPEATED_NODES = 200, 1_000_000


class _Yaml(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Knows null and merge keys, and keeps every other scalar as text: the line `- no` is a word."""

    yaml_implicit_resolvers: ClassVar = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def untagged(self, node: Any) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node, deep=True)
        if isinstance(node, yaml.SequenceNode):
            return self.construct_sequence(node, deep=True)
        return None if node.tag.endswith(":null") else node.value

    yaml_constructors: ClassVar = {None: untagged}


class Parsed(NamedTuple):
    kind: str
    content: Any
    heading: dict[Any, Any]
    """Front matter, or what a mail's headers come to."""
    titles: list[str]
    """What stands above a table's header."""


def parse(path: Path, name: str, reading: Reading) -> Parsed:
    kind = reading.format or _FORMATS.get(suffix_of(name))
    if kind is None:
        raise DokimaError(f"{name}: its suffix names no format. Give `format`, or narrow `files`.")
    try:
        with unpacked(path, name) as plain:
            return _parse(plain, name, kind, reading)
    except (ValueError, LookupError, RecursionError, yaml.YAMLError) as error:
        raise DokimaError(f"{name} cannot be read as {kind}: {error}") from None


def _parse(path: Path, name: str, kind: str, reading: Reading) -> Parsed:
    encoding = None if reading.encoding == Reading().encoding else reading.encoding
    if kind in _TABLES:
        return _table(path, name, kind, reading, encoding)
    if kind == "mail":
        return _mail(path)
    with open_text(path, name, encoding) as stream:
        if kind in ("json", "jsonl"):
            # A query is written for the file as it stands, and JSON Lines are a list even if there is one.
            content = (
                parse_lines(stream, name) if kind == "jsonl" and reading.records else parse_json(stream, name)
            )
            return Parsed(kind, list(content) if isinstance(content, Iterator) else content, {}, [])
        stream.reconfigure(newline=None)
        text = stream.read()
    if kind == "yaml":
        return Parsed(kind, _load_yaml(text), {}, [])
    if front := _FRONT_MATTER.match(text):
        return Parsed(
            kind, text[front.end() :] if kind == "markdown" else text, _settings(*front.groups()), []
        )
    return Parsed(kind, text, {}, [])


def _table(path: Path, name: str, kind: str, reading: Reading, encoding: str | None) -> Parsed:
    asked = {role: field for role, field in reading.fields.model_dump(exclude_defaults=True).items() if field}
    table, titles = read_as(f".{kind}", path, name, asked, encoding)
    found = list(records(table))
    for column in table.column_names:
        if names := class_names(table, column):
            for record in found:
                record[column] = names.get(str(record[column]), record[column])
    return Parsed(kind, found, {}, titles)


def _load_yaml(text: str) -> Any:
    """Sized up first: deep nesting would overflow libyaml's stack, and aliases of aliases the memory."""
    nodes, opened, sizes = 0, [], dict[str | None, int]()
    for event in yaml.parse(text, _Yaml):
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = nodes - start
        if len(opened) > _DEEPEST_YAML or nodes > 4 * len(text) + _MOST_REPEATED_NODES:
            raise ValueError(f"it nests deeper than {_DEEPEST_YAML}, or its aliases repeat too much")
    return yaml.load(text, _Yaml)


def _mail(path: Path) -> Parsed:
    message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    text = f"Subject: {message['subject'] or ''}\n\n{body.get_content() if body else ''}"
    levels = (str(value) for name, value in message.raw_items() if _MAIL_LEVEL.search(name))
    return Parsed("mail", text, {"private": any(map(_MAIL_PRIVATE.search, levels))}, [])


def _settings(fence: str, front: str) -> dict[Any, Any]:
    """Front matter is often not quite valid, and its marks must hold all the same."""
    try:
        settings = tomllib.loads(front) if fence == "+++" else _load_yaml(front)
    except (ValueError, yaml.YAMLError):
        settings = None
    return settings if isinstance(settings, dict) else {k: v.strip() for k, v in _SETTING.findall(front)}
