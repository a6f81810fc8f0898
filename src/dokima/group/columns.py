"""What splitting reads from users' tables, by column so that millions of rows fit."""

from collections.abc import Hashable, Mapping, Sequence

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.tables.columns import strings
from dokima.tables.fields import texts_of
from dokima.tables.inputs import Part
from dokima.tables.labels import label_column, read_known_labels
from dokima.tables.lineage import PARENTS, Names, has_column, references
from dokima.tables.names import keyword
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
