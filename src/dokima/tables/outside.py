"""The files that a corpus is compared with. They come from elsewhere, so their columns may differ."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dokima.core.rows import BENIGN, Row
from dokima.tables.chats import Chat
from dokima.tables.inputs import Data, Part, read_parts
from dokima.tables.names import spelt_like
from dokima.tables.rows import ReadOptions, read_contents, rows_of, whole_records


def read_external(data: Data, options: ReadOptions, whole_chats: bool = False) -> list[Row]:
    """Real text for the stop rule. A table without labels is benign, and without sources is its own."""
    read = whole_records if whole_chats else rows_of
    return [
        replace(row, id=f"{name}:{row.id}", source=row.source or name)
        for name, part, own in _parts(data, options)
        for row in read([part], own, unlabelled=BENIGN, splits=False)
    ]


def read_benchmarks(data: Data, options: ReadOptions) -> list[Row]:
    """Rows that must not be overlapped. Only their text is read, so any labels will do."""
    return [
        Row(str(position), text, BENIGN, source=name)
        for name, part, own in _parts(data, options)
        for position, content in enumerate(read_contents(part, own), 1)
        for text in _outside_texts(content)
    ]


def _outside_texts(content: Chat | str) -> list[str]:
    return [content] if isinstance(content, str) else [t.text for t in content if not t.by_application]


def _parts(data: Data, options: ReadOptions) -> Iterator[tuple[str, Part, ReadOptions]]:
    for part in read_parts(data, options.names):
        present = part.table.column_names
        text, label = (
            n if n and spelt_like(n, present) else None for n in (options.text_column, options.label_column)
        )
        yield Path(part.name).name, part, ReadOptions(text, label, options.labels)
