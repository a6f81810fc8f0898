"""What splitting reads from users' tables and adds to them, by column so that millions of rows fit."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.tables.columns import ABSENT, strings, table_of, values
from dokima.tables.fields import texts_of
from dokima.tables.inputs import Part
from dokima.tables.labels import label_column, read_known_labels, with_class_names
from dokima.tables.lineage import PARENTS, SCOPE, Names, has_column, references
from dokima.tables.names import keyword, name_key
from dokima.tables.rows import ReadOptions, has_labels

Lineage = Mapping[str, Sequence[str | None]]
"""By role (id, seed, carrier, document): the column, which is empty if no table has it."""


def text_column_of(parts: Sequence[Part], options: ReadOptions) -> pa.ChunkedArray:
    columns = [texts_of(part, options.text_column) for part in parts]
    if len(columns) == 1:
        return columns[0]
    return pa.chunked_array([chunk for column in columns for chunk in column.cast(pa.large_string()).chunks])


def _column(parts: Sequence[Part], role: str) -> list[str | None]:
    return references(parts, role) if has_column(parts, role) else []


def read_lineage(parts: Sequence[Part]) -> Lineage:
    lineage: dict[str, Sequence[str | None]] = dict.fromkeys(("id", *PARENTS), ())
    if has_column(parts, *PARENTS):
        names = Names(parts)
        lineage = {"id": names.ids(), **{role: names.parents(role) for role in PARENTS}}
    return lineage | {"document": _column(parts, "document")}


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


def read_strata(parts: Sequence[Part], options: ReadOptions) -> tuple[list[int | None], Sequence[Hashable]]:
    """Each row's class, or None if it has none; and its stratum, which is its label and its family."""
    classes: list[int | None] = []
    labels: list[Hashable] = []
    for part in parts:
        found: Sequence[int | None] = [None] * part.table.num_rows
        typed: Sequence[Hashable] = found
        if has_labels(part, options):
            column = label_column(part.table, part.name, options.label_column)
            try:
                typed = found = read_known_labels(part.table, column, part.name, options.labels)
            except DokimaError as error:
                if options.labels:
                    raise
                log.info("%s\nMeanwhile each value is spread over the splits as it stands.", error)
                typed = [keyword(value) for value in strings(part.table, column).to_pylist()]
        classes += found
        labels += typed
    families = _column(parts, "family")
    return classes, list(zip(labels, families, strict=True)) if families else labels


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


def with_columns(table: pa.Table, added: Mapping[str, Sequence[str]]) -> pa.Table:
    """A column that already has one of the new names is kept, as `previous_` and its name."""
    fields = list(table.schema)
    for at, field in enumerate(fields):
        if name_key(field.name) in map(name_key, added):
            name = f"previous_{field.name}"
            while name in table.column_names:
                name = f"previous_{name}"
            fields[at] = field.with_name(name)
    fields += [pa.field(name, pa.string()) for name in added]
    columns = [*table.columns, *(_string_array(cells) for cells in added.values())]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields, table.schema.metadata))
