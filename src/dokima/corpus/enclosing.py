"""The marks on a text: on its record, and on everything in its file that encloses it.

A query can take a text from anywhere and put it in a record of its own making. The text is still the very
object that was parsed, so its identity leads back to its place, whatever the query was.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dokima.tables.columns import structure_in
from dokima.tables.marks import MarkKind, is_metadata, mark_kind
from dokima.tables.names import name_key

_DEEPEST_ASIDE = 2


class Mark(NamedTuple):
    name: str
    value: Any
    kind: MarkKind
    certain: bool = True
    """False if it may be about something else, as `author.private` may."""
    own: bool = False
    """On the record itself."""


class Surroundings:
    """Of one parsed file. `named` are further fields to take as marks, by their `name_key`."""

    def __init__(self, document: Any, named: Mapping[str, MarkKind]) -> None:
        self._named = named
        self._document = document  # so that no id below is given to another object
        self._parents: defaultdict[int, list[Any]] = defaultdict(list)
        self._on_a_path: set[int] = set()
        self._texts: set[int] = set()
        self._known: dict[int, list[Mark]] = {}
        containers = list(_containers(document))
        keys = {str(key) for each in containers if isinstance(each, dict) for key in each}
        if any(self._kind(key) or is_metadata(key) for key in keys):
            for container in containers:
                for child in filter(_is_unique, _children(container)):
                    self._parents[id(child)].append(container)

    def marks(self, items: Sequence[Any], texts: Sequence[Any], made: Iterable[Any]) -> Iterator[list[Mark]]:
        """For each record, innermost first. `made` pairs what functions returned with their arguments."""
        if self._parents:
            self._adopt(made)
        paths = [self._path(item, text) for item, text in zip(items, texts, strict=True)]
        self._on_a_path = {id(holder) for path in paths for holder in path}
        self._texts = {id(text) for text in texts if isinstance(text, str) and _is_unique(text)}
        for item, path in zip(items, paths, strict=True):
            yield [mark._replace(own=holder is item) for holder in path for mark in self.on(holder)]

    def on(self, holder: Mapping[Any, Any]) -> list[Mark]:
        if id(holder) not in self._known:
            distinct = {(m.name, m.certain, str(m.value)[:200]): m for m in self._marks(holder)}
            self._known[id(holder)] = list(distinct.values())
        return self._known[id(holder)]

    def _adopt(self, made: Iterable[Any]) -> None:
        """A text that a function made lies wherever its arguments lay."""
        for result, arguments in made:
            for text in self._places(result):
                if id(text) not in self._parents:
                    self._parents[id(text)] = list(self._places(arguments))

    def _kind(self, name: str) -> MarkKind | None:
        return self._named.get(name_key(name)) or mark_kind(name)

    def _places(self, value: Any) -> Iterator[Any]:
        """The pieces of the file that a value consists of."""
        if isinstance(value, list) or (isinstance(value, dict) and id(value) not in self._parents):
            if value is self._document:
                yield value
            for child in _children(value):
                yield from self._places(child)
        elif _is_unique(value):
            yield value

    def _path(self, item: Any, text: Any) -> list[dict[Any, Any]]:
        waiting = [item, *(self._places(text) if self._parents else ())]
        seen: dict[int, Any] = {}
        for node in waiting:  # it grows as parents are found
            if id(node) not in seen:
                seen[id(node)] = node
                waiting += self._parents.get(id(node), ())
        return [node for node in seen.values() if isinstance(node, dict)]

    def _marks(self, holder: Mapping[Any, Any], certain: bool = True, depth: int = 0) -> Iterator[Mark]:
        for key, value in holder.items():
            name = str(key)
            kind, describes = self._kind(name), is_metadata(name)
            if id(value) in self._texts and kind != "private":  # the key is the text's title
                continue
            # Further off, a key with an object under it is a name in a schema, and a status is another's.
            if kind and (certain or not (isinstance(value, dict) or kind == "level")):
                plain = kind == "license" or not isinstance(value, dict | list)
                yield Mark(name, value, kind, certain and plain)
            if kind == "license" or depth >= _DEEPEST_ASIDE:
                continue
            for aside in _described_by(value) if describes else [value]:
                if isinstance(aside, dict) and id(aside) not in self._on_a_path:
                    yield from self._marks(aside, certain and describes, depth + 1)


def _described_by(metadata: Any) -> list[Any]:
    """Metadata is an object, a list of them, or a list of keys with values. In a table's cell it is text."""
    if isinstance(metadata, str) and metadata.lstrip().startswith(("{", "[")):
        metadata = structure_in(metadata)
    return list(map(_as_object, metadata)) if isinstance(metadata, list) else [metadata]


def _as_object(entry: Any) -> Any:
    """Traces write {"key": ..., "value": ...}, and a Parquet map is read as pairs."""
    if isinstance(entry, tuple) and len(entry) == 2:
        return {str(entry[0]): entry[1]}
    if isinstance(entry, dict) and len(entry) == 2:
        pair = {name_key(str(key)): value for key, value in entry.items()}
        if "value" in pair and (name := pair.get("key", pair.get("name"))):
            return {str(name): pair["value"]}
    return entry


def _children(container: Any) -> Iterable[Any]:
    return container.values() if isinstance(container, dict) else list(container)


def _containers(document: Any) -> Iterator[Any]:
    """Each once, as YAML's aliases can repeat one a billion times."""
    waiting, seen = [document], set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict | list) and id(node) not in seen:
            seen.add(id(node))
            waiting += _children(node)
            yield node


def _is_unique(value: Any) -> bool:
    """Python shares small numbers and single letters, so their identity says nothing of their place."""
    if isinstance(value, str):
        return len(value) > 1 or value > "\xff"
    return abs(value) > 256 if isinstance(value, int) else value is not None
