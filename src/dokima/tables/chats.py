"""Chats in a table's `messages` column, read with the parser that the server uses."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_TEXT_CHARS
from dokima.core.rows import Channel
from dokima.messages.forms import word
from dokima.messages.pieces import Piece
from dokima.messages.requests import request_pieces
from dokima.tables.columns import (
    ABSENT,
    cell_text,
    find_column,
    require_column,
    strings,
    structure_in,
    values,
)
from dokima.tables.fields import texts_of
from dokima.tables.inputs import Part
from dokima.tables.labels import label_of
from dokima.tables.names import SPELLINGS, is_missing, keyword, role_of

_APPLICATION_ROLES = frozenset(map(word, SPELLINGS["chats"]["application"]))
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_RESULT_KINDS = ("result", "output")


class ChatCells(NamedTuple):
    messages: object
    tools: object
    system: object = None

    def pieces(self) -> list[Piece]:
        system = None if _is_blank(self.system) else self.system
        return request_pieces(_decoded(self.messages, "messages"), _decoded(self.tools, "tools"), system)


class Turn(NamedTuple):
    """One text of a chat."""

    place: str
    text: str
    channel: Channel
    by_application: bool
    """A system prompt, or the model's own words. All else came from outside."""
    label: int | None
    """That of its message, if it has its own."""


Chat = Sequence[Turn]


def chat_cells(part: Part, text_column: str | None) -> list[ChatCells | str] | None:
    """Each record's chat or, where it has one, its plain text. None for a table without chats."""
    table = part.table
    if not (column := find_column(table, "messages")):
        return None
    chats, texts = values(table, column), [""] * table.num_rows
    if text_column and role_of(text_column) == "messages":
        if not any(map(_looks_like_chat, chats)):
            return None
    elif text_column or find_column(table, "text"):
        texts = strings(table, require_column(table, "text", part.name, text_column)).to_pylist()
        if all(text.strip() or not _looks_like_chat(chat) for text, chat in zip(texts, chats, strict=True)):
            return None
    elif all(map(_is_blank, chats)):
        raise DokimaError(f'{part.name}: "{column}" is empty in every row. Export it again.')
    tools = _cells_of(table, find_column(table, "tools"))
    return [
        text if text.strip() or _is_blank(chat) else ChatCells(chat, its_tools)
        for text, chat, its_tools in zip(texts, chats, tools, strict=True)
    ]


def request_cells(part: Part, text_column: str | None) -> list[tuple[str, ChatCells | None]]:
    """For a scan: each record's plain text, and all of its request too unless another column is named."""
    table = part.table
    contents = chat_cells(part, text_column) or texts_of(part, text_column).to_pylist()
    wanted = not text_column or role_of(text_column) == "messages"
    system = next((name for name in table.column_names if keyword(name) == "system"), None)
    columns = (find_column(table, "messages"), find_column(table, "tools"), system)
    if not (wanted and columns[0]):
        return [(each, None) if isinstance(each, str) else ("", each) for each in contents]
    requests = map(ChatCells, *(_cells_of(table, column) for column in columns))
    return [
        (content, request if _may_hold_messages(request.messages) else None)
        if isinstance(content, str)
        else ("", request)
        for content, request in zip(contents, requests, strict=True)
    ]


def _cells_of(table: pa.Table, column: str | None) -> list[Any]:
    return values(table, column) if column else [None] * table.num_rows


def read_chats(part: Part, text_column: str | None, labels: Mapping[str, str]) -> list[Chat | str] | None:
    """`chat_cells`, with each chat parsed. `labels` maps unusual labels on messages."""
    if (cells := chat_cells(part, text_column)) is None:
        return None
    chats: list[Chat | str] = []
    for number, cell in enumerate(cells, 1):
        try:
            chat = cell if isinstance(cell, str) else _turns(cell, labels)
            if len(whole_text(chat)) > MAX_TEXT_CHARS:
                raise DokimaError(f"it is over the limit of {MAX_TEXT_CHARS:,} characters. Cut it in parts.")
        except DokimaError as error:
            raise DokimaError(f"{part.name}, row {number}: {error}") from None
        chats.append(chat or "")
    return chats


def whole_text(chat: Chat | str) -> str:
    return chat if isinstance(chat, str) else "\n\n".join(turn.text for turn in chat)


def label_of_messages(chat: Chat | str) -> int | None:
    """An attack if any message is labelled one. None if no message has a label."""
    turns = () if isinstance(chat, str) else chat
    return max((turn.label for turn in turns if turn.label is not None), default=None)


def _looks_like_chat(cell: object) -> bool:
    return isinstance(cell, list) or bool(_LIST_OF_OBJECTS.match(cell_text(cell)))


def _may_hold_messages(cell: object) -> bool:
    """Any list or object, and what begins like a chat but was cut short."""
    decoded = structure_in(cell, ABSENT) if isinstance(cell, str) else cell
    return isinstance(decoded, list | dict) or _looks_like_chat(cell)


def _is_blank(cell: object) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and is_missing(cell))


def _decoded(cell: object, name: str) -> Any:
    if _is_blank(cell):
        return []
    if not isinstance(cell, str):
        return cell
    if (decoded := structure_in(cell, ABSENT)) is not ABSENT:
        return decoded
    raise DokimaError(
        f'"{name}" is not valid JSON, and may have been cut short. Save it as a JSON list, or name a '
        "column of plain text with --text-column."
    )


def _turns(cells: ChatCells, labels: Mapping[str, str]) -> Chat:
    messages = _decoded(cells.messages, "messages")
    if isinstance(messages, dict):
        messages = [messages]
    own_labels = []
    if isinstance(messages, list):
        own_labels = [_take_label(message, labels) for message in messages]
    turns = []
    for path, text, channel, part in cells._replace(messages=messages).pieces():
        listed, number, *_ = path.split(".")
        by_application, label = False, None
        if listed == "messages":
            by_application, label = _by_application(messages[int(number)], part), own_labels[int(number)]
        if text.strip():
            place = path if part is None else f"{path}.{part}"
            turns.append(Turn(place, cell_text(text), channel, by_application, label))
    return turns


def _take_label(message: object, labels: Mapping[str, str]) -> int | None:
    """It is taken out, or the parser would read it as text."""
    typed = cell_text(message.pop("label", None)) if isinstance(message, dict) else ""
    if is_missing(typed):
        return None
    mapped = {keyword(value): meaning for value, meaning in labels.items()}
    if (label := label_of(mapped.get(keyword(typed), typed))) is None:
        raise DokimaError(
            f'a message\'s label "{typed[:60]}" is neither attack nor benign. '
            f"Map it with --label {typed[:60]}=benign or =attack."
        )
    return label


def _by_application(message: object, part: int | None) -> bool:
    """A tool that runs at the model's vendor puts its result inside the model's own message."""
    if not isinstance(message, dict):
        return isinstance(message, list) and word(message[0]) in _APPLICATION_ROLES
    content = message.get("content")
    inner = content[part] if isinstance(content, list) and part is not None and part < len(content) else None
    if isinstance(inner, dict) and word(inner.get("type")).endswith(_RESULT_KINDS):
        return False
    return word(message.get("role") or message.get("from") or message.get("type")) in _APPLICATION_ROLES
