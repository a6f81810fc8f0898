"""The texts in a chat, each with its channel, from dictionaries or from an SDK's objects."""

from collections.abc import Iterable, Iterator
from typing import Any

from dokima.core.errors import DokimaError
from dokima.core.rows import CHANNELS, Channel
from dokima.messages import forms
from dokima.messages.forms import word
from dokima.messages.parts import Context, part_kind, read_call, read_content, read_field
from dokima.messages.pieces import Piece
from dokima.messages.values import plain, within_depth

_NAME_CHARS = 40
_USER = Context("prompt")
_TOOL = Context("document")


def chat_pieces(messages: object, path: str = "messages") -> list[Piece]:
    """Every text that a model would read in a list of messages, or in one message. None is empty."""
    listed = plain(messages)
    if isinstance(listed, dict):
        listed = [listed]
    if not isinstance(listed, list):
        raise DokimaError(f"{path} must be a list of messages, not {type(messages).__name__}.")
    pieces: list[Piece] = []
    for number, message in enumerate(listed):
        with within_depth(place := f"{path}.{number}"):
            pieces += _message_pieces(place, _unwrapped(place, message))
    return pieces


def _unwrapped(path: str, message: object) -> dict[Any, Any]:
    """LangChain has four more ways to write a message."""
    match plain(message):
        case str(text):
            return {"role": "user", "content": text}
        case [str(role), content] if word(role) in forms.SPEAKERS | forms.TOOL_ROLES:
            return {"role": role, "content": content}
        case {"type": str(role), "data": {"content": _} as fields, **others} if not others:
            return {"type": role, **fields}
        case {"lc": _, "type": "constructor", "id": [*_, role], "kwargs": dict(fields), **others} if (
            not others
        ):
            return {"type": role, **fields}
        case dict(fields):
            return fields
    raise DokimaError(f'{path} must be a message such as {{"role": "user", "content": "..."}}.')


def _message_pieces(path: str, message: dict[Any, Any]) -> Iterator[Piece]:
    role = word(plain(message.get("role") or (message.get("from") if "value" in message else None)))
    kind = word(message.get("type"))
    if not role and kind in forms.SPEAKERS | forms.TOOL_ROLES:
        role = kind
    if kind in forms.KINDS and kind not in (role, "text"):
        is_models_own = part_kind(message) == "call" or kind == "reasoning"
        speaks = role in forms.SPEAKERS or (not role and is_models_own)
        yield from _joined(path, read_content(message, _USER if speaks else _TOOL))
        return
    is_gemini_user = not role and not kind and "parts" in message and "content" not in message
    context = _USER if role in forms.SPEAKERS or is_gemini_user else _TOOL
    if not role and not is_gemini_user:  # an MCP result, or an item of a kind that is not known
        context = Context("document", from_outside=True)
    for key, value in message.items():
        if key == "artifact" and kind in forms.TOOL_ROLES:  # LangChain keeps it from the model
            continue
        yield from _field_pieces(f"{path}.{_shown(key)}", key, plain(value), context)


def _shown(key: object) -> str:
    """A path is logged and shown to callers, so it never repeats what may be a payload."""
    known = (forms.CONTENT_KEYS, forms.CALL_KEYS, forms.JSON_KEYS, forms.LABEL_KEYS, forms.KINDS)
    return str(key)[:_NAME_CHARS] if any(word(key) in words for words in known) else "other"


def _field_pieces(path: str, key: object, value: object, context: Context) -> Iterator[Piece]:
    """The speaker's own parts are joined, as the model will join them. Each other part stands alone."""
    name = word(key)
    if context.channel == "document" and name in forms.CONTENT_KEYS:
        context = Context("document", from_outside=True)
    if not isinstance(value, list) or name not in forms.CONTENT_KEYS | forms.CALL_KEYS:
        yield from _joined(path, read_field(key, value, context))
        return
    read = read_call if name in forms.CALL_KEYS else read_content
    spoken: list[tuple[str, Channel]] = []
    others: list[Piece] = []
    for number, part in enumerate(map(plain, value)):
        if read is read_content and part_kind(part) == "speech":
            spoken += read(part, context)
        else:
            others += _joined(path, read(part, context), number)
    yield from _joined(path, spoken)
    yield from others


def _joined(path: str, found: Iterable[tuple[str, Channel]], part: int | None = None) -> Iterator[Piece]:
    listed = list(found)
    for channel in CHANNELS:
        if texts := [text for text, its_channel in listed if text and its_channel == channel]:
            yield Piece(path, "\n".join(texts), channel, part)
