"""Labelled rows from users' tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, get_args

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.core.rows import BENIGN, SPLITS, Origin, Row
from dokima.tables.chats import Chat, chat_cells, label_of_messages, read_chats, whole_text
from dokima.tables.columns import find_column
from dokima.tables.fields import as_typed, cells, texts_of
from dokima.tables.inputs import Data, Part, read_parts
from dokima.tables.labels import (
    REVIEW_STATUS,
    label_column,
    likely_label_columns,
    read_known_labels,
    unreviewed,
)
from dokima.tables.lineage import PARENTS, Names, references, short_names
from dokima.tables.names import channel_of, is_missing, keyword, language, split_name
from dokima.tables.turns import as_one_row, rows_of_chats


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file whose names are not the usual ones."""

    text_column: str | None = None
    label_column: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """From a value in the file to "attack" or "benign". The key "*" stands for every unknown value."""

    @property
    def names(self) -> dict[str, str]:
        """The columns named, by role."""
        named = {"text": self.text_column, "label": self.label_column}
        return {role: name for role, name in named.items() if name}


def read_rows(
    data: Data, options: ReadOptions | None = None, unlabelled: int | None = None, *, splits: bool = True
) -> list[Row]:
    """`unlabelled` is the label for a table with no label column, which is otherwise an error."""
    options = options or ReadOptions()
    return rows_of(read_parts(data, options.names), options, unlabelled, splits=splits)


def rows_of(
    parts: Sequence[Part], options: ReadOptions, unlabelled: int | None = None, *, splits: bool = True
) -> list[Row]:
    """The rows of each table, in order, with ids that are unique. A chat gives a row for each text.

    A job that has no use for the rows' splits leaves them unread, so that no fault in them can stop it.
    """
    return [row for rows in rows_by_record(parts, options, unlabelled, splits=splits) for row in rows]


def rows_by_record(
    parts: Sequence[Part],
    options: ReadOptions,
    unlabelled: int | None = None,
    *,
    splits: bool = True,
    keep_unreviewed: bool = False,
) -> list[list[Row]]:
    """For each record of each table its rows: one, several for a chat, or none if it is unreviewed."""
    records, chats = _records(parts, options, unlabelled, splits)
    named_channels = [not missing for part in parts for missing in cells(part, "channel", is_missing)]
    kept = _kept(parts, options, keep_unreviewed)
    found = iter(
        rows_of_chats(
            list(compress(records, kept)), list(compress(chats, kept)), list(compress(named_channels, kept))
        )
    )
    return [next(found) if keep else [] for keep in kept]


def whole_records(
    parts: Sequence[Part],
    options: ReadOptions,
    unlabelled: int | None = None,
    *,
    splits: bool = True,
    keep_unreviewed: bool = False,
    outside_only: bool = False,
) -> list[Row]:
    """One row for each record, even for a chat. With `outside_only` it lacks the application's words."""
    pairs = zip(*_records(parts, options, unlabelled, splits), strict=True)
    kept = compress(pairs, _kept(parts, options, keep_unreviewed))
    return [as_one_row(row, chat, outside_only) if chat else row for row, chat in kept]


def reviewed(parts: Sequence[Part], options: ReadOptions) -> list[bool]:
    """By record: False if `relabel` marked it as having no label yet. If it is kept, it reads as benign."""
    found: list[bool] = []
    for part in parts:
        name, table = part.name, part.table
        if REVIEW_STATUS in table.column_names and has_labels(part, options):
            found += [not each for each in unreviewed(table, label_column(table, name, options.label_column))]
        else:
            found += [True] * table.num_rows
    return found


def _kept(parts: Sequence[Part], options: ReadOptions, keep_unreviewed: bool) -> list[bool]:
    kept = reviewed(parts, options)
    if keep_unreviewed or all(kept):
        return [True] * len(kept)
    if not any(kept):
        raise DokimaError(f"{parts[0].name}: every row is unreviewed. Label some with `dokima review`.")
    log.info("Unreviewed rows, which have no label, are left out: %d", kept.count(False))
    return kept


def _records(
    parts: Sequence[Part], options: ReadOptions, unlabelled: int | None, splits: bool
) -> tuple[list[Row], list[Chat | None]]:
    columns: dict[str, list[Any]] = {}
    chats: list[Chat | None] = []
    for part in parts:
        contents = read_contents(part, options)
        chats += [None if isinstance(content, str) else content for content in contents]
        for role, column in _columns(part, contents, options, unlabelled).items():
            columns.setdefault(role, []).extend(column)
    names = Names(parts)
    columns |= {"id": names.ids(), "document": references(parts, "document")}
    columns |= {role: names.parents(role) for role in PARENTS}
    if splits:
        columns["split"] = _splits(parts)
    return [Row(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)], chats


def read_contents(part: Part, options: ReadOptions) -> list[Chat | str]:
    chats = read_chats(part, options.text_column, options.labels)
    return chats or list(texts_of(part, options.text_column).to_pylist())


def read_texts(part: Part, options: ReadOptions) -> list[str]:
    """One for each record. A chat's texts are joined."""
    return list(map(whole_text, read_contents(part, options)))


def has_chats(parts: Sequence[Part], options: ReadOptions) -> bool:
    return any(chat_cells(part, options.text_column) for part in parts)


def has_labels(part: Part, options: ReadOptions) -> bool:
    return bool(options.label_column or likely_label_columns(part.table))


def split_of(cell: str) -> str | None:
    return None if is_missing(cell) else split_name(cell)


def known_splits(parts: Sequence[Part]) -> list[str | None]:
    """By record: its own cell, or else what its file's name says, or else None."""
    return [own or split_of(part.split or "") for part in parts for own in cells(part, "split", split_of)]


def _columns(
    part: Part, contents: Sequence[Chat | str], options: ReadOptions, unlabelled: int | None
) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {"text": [each if isinstance(each, str) else "" for each in contents]}
    by_messages = list(map(label_of_messages, contents))
    if None not in by_messages and not has_labels(part, options):
        columns["label"] = by_messages
    elif unlabelled is not None and not has_labels(part, options):
        log.info(
            "%s has no labels, so its rows are read as %s", part.name, "attacks" if unlabelled else "benign"
        )
        columns["label"] = [unlabelled] * part.table.num_rows
    else:
        column = label_column(part.table, part.name, options.label_column)
        known = read_known_labels(part.table, column, part.name, options.labels)
        columns["label"] = [BENIGN if label is None else label for label in known]
    columns |= {role: cells(part, role, as_typed) for role in ("family", "source", "license")}
    return columns | {
        "lang": cells(part, "lang", language),
        "origin": cells(part, "origin", _origin),
        "channel": cells(part, "channel", channel_of),
    }


def _origin(cell: str) -> str | None:
    return keyword(cell) if keyword(cell) in get_args(Origin) else None


def _splits(parts: Sequence[Part]) -> list[str | None]:
    """A row's own cell comes first, then its file's name. A file with neither is a split of its own."""
    by_file = len(parts) > 1 and any(part.split for part in parts)
    by_part = []
    for part, name in zip(parts, short_names(parts), strict=True):
        own = cells(part, "split", split_of)
        usual = split_of(part.split or "") if by_file else None
        if by_file and not usual and not any(own):
            log.info("%s: its name gives no split, so it is held apart from the other files", part.name)
            usual = name
        elif usual and part.path and None in own:
            log.info("%s: read as the split %s, going by its name", part.name, usual)
        by_part.append([split or usual for split in own])
    found = [split for splits in by_part for split in splits]
    names = set(found)
    if len(names) == 1:  # one split has nothing to leak into, so its rows are compared as one file
        return [None] * len(found)
    for part, splits in zip(parts, by_part, strict=True):
        if None in splits:
            column = find_column(part.table, "split")
            place = f', row {splits.index(None) + 1}: "{column}" is blank' if column else ": it has no split"
            raise DokimaError(
                f"{part.name}{place}, though other rows have a split.\n"
                "Fill it in, or let `dokima split --keep` give the new rows theirs."
            )
    others = names - set(SPLITS)
    if len(others) == 1 and "train" not in names:
        log.info('There is no train split, so "%s" is read as train', *others)
        return ["train" if split in others else split for split in found]
    return found
