"""A user's tables on their way out: joined into one, and with dokima's columns beside their own."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from dokima.tables.columns import ABSENT, table_of, values
from dokima.tables.inputs import Part
from dokima.tables.labels import with_class_names
from dokima.tables.lineage import PARENTS, SCOPE, Names, has_column
from dokima.tables.names import name_key


def id_scopes(parts: Sequence[Part]) -> dict[str, Sequence[str]]:
    """Once files that number their own rows are joined, a column must say whose numbers a row speaks of."""
    if len(parts) > 1 and has_column(parts, *PARENTS) and (names := Names(parts)).need_scopes:
        return {SCOPE: names.scopes}
    return {}


def with_id_scopes(parts: Sequence[Part]) -> list[Part]:
    if not (added := id_scopes(parts)):
        return list(parts)
    scopes = iter(added[SCOPE])
    return [
        part._replace(table=with_columns(part.table, {SCOPE: list(islice(scopes, len(part.table)))}))
        for part in parts
    ]


def one_table(parts: Sequence[Part]) -> pa.Table:
    tables = [part.table for part in parts]
    if all(table.schema.equals(tables[0].schema, check_metadata=True) for table in tables):
        return pa.concat_tables(tables) if len(tables) > 1 else tables[0]
    tables = list(map(with_class_names, tables))
    columns: dict[str, list[object]] = {name: [] for table in tables for name in table.column_names}
    for table in tables:
        for name, cells in columns.items():
            cells += values(table, name, ABSENT) if name in table.column_names else [ABSENT] * len(table)
    return table_of(columns)


def _string_array(cells: Sequence[str]) -> pa.Array:
    """Not `pa.array`, which takes a quarter of a second to import pandas wherever that is installed."""
    encoded = [cell.encode("utf-8", "replace") for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(cells), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def previous_name(table: pa.Table, column: str) -> str:
    """A name for the column's old cells, which the table does not yet use."""
    name = f"previous_{column}"
    return previous_name(table, name) if name in table.column_names else name


def with_columns(table: pa.Table, added: Mapping[str, Sequence[str]]) -> pa.Table:
    """A column that already has one of the new names is kept, as `previous_` and its name."""
    fields = list(table.schema)
    for at, field in enumerate(fields):
        if name_key(field.name) in map(name_key, added):
            fields[at] = field.with_name(previous_name(table, field.name))
    fields += [pa.field(name, pa.string()) for name in added]
    columns = [*table.columns, *(_string_array(cells) for cells in added.values())]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields, table.schema.metadata))
