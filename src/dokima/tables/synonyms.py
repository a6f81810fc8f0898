"""One name for each column, however the records of a file, or the files of a corpus, spell it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pyarrow as pa

from dokima.core.progress import log
from dokima.tables.columns import ABSENT, cell_text, table_of, values
from dokima.tables.labels import class_names, likely_label_columns, with_class_names
from dokima.tables.names import SPELLINGS, candidates, name_key, role_of, spelt_like

Asked = Mapping[str, str]
"""The columns that the user has named, by role."""


def merged(table: pa.Table, asked: Asked, where: str) -> pa.Table:
    """Files that were joined leave `text` in some rows and `prompt` in the others. Those are one column."""
    alike = defaultdict(list)
    for name in table.column_names:
        role = role_of(name)
        alike[role if role and role not in asked else name_key(name)].append(name)
    for meaning, names in alike.items():
        first, *others = sorted(names, key=lambda n: (n not in asked.values(), name_key(n) != meaning))
        for other in others:
            if _fills_gaps(table, first, other):
                log.info('%s: "%s" is read as "%s", whose gaps it fills', where, other, first)
                pairs = zip(values(table, first, ABSENT), values(table, other, ABSENT), strict=True)
                joined = table_of({first: [b if _filled(b) else a for a, b in pairs]})
                table = table.set_column(table.column_names.index(first), joined.field(0), joined[0])
                table = table.drop_columns(other)
    return table


def _filled(cell: object) -> bool:
    return cell is not ABSENT and bool(cell_text(cell).strip())


def _fills_gaps(table: pa.Table, first: str, other: str) -> bool:
    fills = False
    for batch in table.select([first, other]).to_batches(1024):  # most pairs clash in their first rows
        part = pa.Table.from_batches([batch])
        for one, two in zip(values(part, first), values(part, other), strict=True):
            if _filled(two):
                if _filled(one):
                    return False
                fills = True
    return fills


def aligned(tables: Sequence[pa.Table], asked: Asked, places: Sequence[str]) -> list[pa.Table]:
    """The tables, with each column named as in the first table that has it."""
    if all(table.column_names == tables[0].column_names for table in tables):
        return list(tables)
    renames: list[dict[str, str]] = [{} for _ in tables]
    for role in SPELLINGS["columns"]:
        own = [_column(table, role, asked.get(role)) for table in tables]
        if role == "text" and any(own):  # --text-column is for the files that have it
            own = [name or _column(table, role, None) for name, table in zip(own, tables, strict=True)]
        chosen = asked.get(role) or next(filter(None, own), role)
        pairs = zip(own, tables, strict=True)
        if role not in asked and any(name != chosen and chosen in t.column_names for name, t in pairs):
            chosen = role  # one file's usual name means something else in another
        for name, rename in zip(own, renames, strict=True):
            if name:
                rename[name] = chosen
    spellings: dict[str, str] = {}
    return [_renamed(*each, spellings) for each in zip(tables, renames, places, strict=True)]


def _column(table: pa.Table, role: str, asked: str | None) -> str | None:
    found: Sequence[str]
    if asked:
        found = spelt_like(asked, table.column_names)
    else:
        found = (
            likely_label_columns(table) if role == "label" else candidates(tuple(table.column_names), role)
        )
    return found[0] if len(found) == 1 else None


def _renamed(table: pa.Table, roles: Mapping[str, str], where: str, spellings: dict[str, str]) -> pa.Table:
    names: list[str] = table.column_names
    for at, name in enumerate(table.column_names):
        new = roles.get(name) or spellings.setdefault(name_key(name), name)
        if new not in names:
            log.info('%s: "%s" is read as "%s"', where, name, new)
            names[at] = new
            if class_names(table, name):  # they are kept under the old name
                table = with_class_names(table)
    if names == table.column_names:
        return table
    fields = [field.with_name(name) for field, name in zip(table.schema, names, strict=True)]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields, table.schema.metadata))
