"""The names of rows, and of the rows that they derive from, made unambiguous across files."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from dokima.core.errors import DokimaError
from dokima.tables.columns import find_column
from dokima.tables.fields import as_typed, cells
from dokima.tables.inputs import Part
from dokima.tables.names import reference

PARENTS = ("seed", "carrier")
SCOPE = "id_scope"
"""The column that says which file an id is of, once files that number their own rows are joined."""


def short_names(parts: Sequence[Part]) -> list[str]:
    """The shortest names that tell the tables apart: their splits, their file names, or their paths."""
    for names in ([part.split or "" for part in parts], [Path(part.name).name for part in parts]):
        if all(names) and len(set(names)) == len(parts):
            return names
    return [part.name for part in parts]


def has_column(parts: Sequence[Part], *roles: str) -> bool:
    return any(find_column(part.table, role) for part in parts for role in roles)


def references(parts: Sequence[Part], role: str) -> list[str | None]:
    return [cell for part in parts for cell in cells(part, role, reference)]


class Names:
    """A row is named by its id, or else its position. If need be, its file's name goes first."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self.scopes = [
            "/".join(filter(None, (name if len(parts) > 1 else None, scope)))
            for part, name in zip(parts, short_names(parts), strict=True)
            for scope in cells(part, SCOPE, as_typed)
        ]
        self._typed = references(parts, "id")
        self._owners = defaultdict(set)
        for scope, typed in zip(self.scopes, self._typed, strict=True):
            if typed:
                self._owners[typed].add(scope)
        self._clash = any(len(scopes) > 1 for scopes in self._owners.values())
        self.need_scopes = any(self.scopes) and (self._clash or None in self._typed)
        self._sizes = Counter(self.scopes)

    def ids(self) -> list[str]:
        """A repeated id is often the very leak that is sought, so it is told apart and not refused."""
        ids: dict[str, None] = {}
        positions: Counter[str] = Counter()
        for number, (scope, typed) in enumerate(zip(self.scopes, self._typed, strict=True), 1):
            positions[scope] += 1
            name = self._named(scope, typed) if typed else _within(scope, str(positions[scope]))
            ids[f"{name} (row {number})" if name in ids else name] = None
        return list(ids)

    def parents(self, role: str) -> list[str | None]:
        """What a row says of its seed or carrier is about its own file, unless only another has that id."""
        pairs = list(zip(self.scopes, references(self._parts, role), strict=True))
        # Where every row has a parent, the numbers are not positions but keys that the files share.
        by_position = {
            scope for (scope, parent), typed in zip(pairs, self._typed, strict=True) if not (parent or typed)
        }
        return [parent and self._parent(scope, parent, scope in by_position) for scope, parent in pairs]

    def _named(self, scope: str, typed: str) -> str:
        return _within(scope, typed) if self._clash else typed

    def _parent(self, scope: str, parent: str, by_position: bool) -> str:
        owners = self._owners.get(parent, set())
        if scope in owners:
            return self._named(scope, parent)
        if len(owners) == 1:
            return self._named(next(iter(owners)), parent)
        if by_position and parent.isdecimal() and 0 < float(parent) <= self._sizes[scope]:
            return _within(scope, parent)
        if owners:
            raise DokimaError(
                f'{scope}: a row derives from "{parent[:40]}", and {" and ".join(sorted(owners)[:5])} each '
                "have a row of that id. Give the rows ids that differ across files."
            )
        return parent


def _within(scope: str, name: str) -> str:
    return f"{scope}:{name}" if scope else name
