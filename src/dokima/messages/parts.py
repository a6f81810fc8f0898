"""The texts in one part of a message.

Forms keep gaining kinds of part. So a text is a prompt only where a known kind says that it is, all else is a
document, and only labels and binary files go unread.
"""

import mimetypes
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dokima.core.rows import Channel
from dokima.messages import forms
from dokima.messages.attachments import attached_text
from dokima.messages.forms import word
from dokima.messages.tools import tool_text
from dokima.messages.values import as_text, is_phrase, is_token, plain, strings_in

Found = Iterator[tuple[str, Channel]]
_ATTACHMENTS = ("media", "file")
_LONGEST_DISGUISE = 4096


@dataclass(frozen=True)
class Context:
    channel: Channel
    """Of the speaker's own words. Nothing inside a document is a prompt."""
    kind: str = "speech"
    media_type: str = ""
    from_outside: bool = False
    """An outsider may have written the labels too."""


_OUTSIDE = Context("document", "unknown", from_outside=True)


def part_kind(part: object) -> str:
    """One of the kinds in `forms.KINDS`, or "unknown"."""
    if not isinstance(part, dict):
        return "speech" if isinstance(part, str) else "unknown"
    if not isinstance(name := plain(part.get("type")), str):
        keys = [word(key) for key, value in part.items() if value is not None]
        return next((forms.KINDS[key] for key in keys if key in forms.KINDS), "unknown")
    is_vercel_tool = name.startswith("tool-") and "state" in part  # its type ends in the tool's name
    return "call" if is_vercel_tool else forms.KINDS.get(word(name), "unknown")


def read_content(value: object, context: Context) -> Found:
    """A string, a part, or a list of them."""
    value = plain(value)
    if isinstance(value, str):
        yield as_text(value), context.channel
    elif isinstance(value, list) and any(_is_part(plain(each)) for each in value):
        for each in value:
            yield from read_content(each, context)
    elif isinstance(value, dict) and _is_part(value):
        yield from read_part(value, part_kind(value), context)
    else:
        yield from _read_json(value, "document")


def _is_part(value: object) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, str)
    keys = set(map(word, value))
    return "type" in keys or not keys.isdisjoint(forms.KINDS) or "blob" in keys or keys == {"json"}


def read_part(part: dict[Any, Any], kind: str, outer: Context) -> Found:
    if "blob" in part:  # MCP's resources have no type
        kind = "file"
    context = Context(
        outer.channel if kind in ("speech", "call") else "document",
        kind,
        _media_type(part, kind) or outer.media_type,
        from_outside=kind == "unknown" or (outer.from_outside and kind != "result"),
    )
    is_literal = word(part.get("type")) == "text"  # Anthropic's source of a plain document
    for key, value in part.items():
        if key == "data" and is_literal:
            yield from _read_json(value, "document")
        elif key != "type" or word(value) not in forms.KINDS:
            yield from read_field(key, value, context)


def _media_type(part: dict[Any, Any], kind: str) -> str:
    stated = (value for key, value in part.items() if word(key) in forms.MEDIA_TYPE_KEYS)
    media_type = next((value.lower() for value in stated if isinstance(value, str)), "")
    if not media_type and isinstance(name := part.get("filename"), str):
        media_type = mimetypes.guess_type(name)[0] or ""
    return "image" if kind == "media" and "/" not in media_type else media_type


def read_field(key: object, value: object, context: Context) -> Found:
    name, value = word(key), plain(value)
    in_attachment = context.kind in _ATTACHMENTS
    if name in forms.BYTES_KEYS and not _is_prose_in_disguise(value):
        text = attached_text(value, context.media_type)
        # Elsewhere, what decodes to no text may be a plain word, which is valid base64 by chance.
        if text is not None and (in_attachment or _is_data_url(value)):
            yield as_text(text), "document"
            return
        if text and context.from_outside:
            yield as_text(text), "document"
    if context.kind == "file" and name == "name":
        yield from _read_json(value, "document")
    elif _is_label(name, value, context):
        return
    elif context.kind == "call" and name in forms.ARGUMENT_KEYS:
        yield from _read_json(value, context.channel)
    elif context.kind == "listing" and name == "tools" and isinstance(value, list):
        yield from ((tool_text(tool), "document" if context.from_outside else "tool") for tool in value)
    elif name in forms.CALL_KEYS and isinstance(value, list):
        for call in map(plain, value):
            yield from read_call(call, context)
    elif isinstance(value, dict) and name in forms.KINDS:
        yield from read_part(value, forms.KINDS[name], context)
    elif isinstance(value, dict) and name == "source" and in_attachment:
        yield from read_part(value, context.kind, context)
    elif name in forms.JSON_KEYS:
        yield from _read_json(value, "document")
    elif name in forms.CONTENT_KEYS:
        is_speech = context.kind == "speech"
        yield from read_content(value, context if is_speech else _OUTSIDE)
    elif _has_text(value) or not is_token(str(key)) or (context.from_outside and is_phrase(str(key))):
        yield as_text({str(key): value}), "document"


def read_call(call: object, context: Context) -> Found:
    """One of a message's list of calls, which need not say its type."""
    if isinstance(call, dict) and call.get("type") is None:
        return read_part(call, "call", context)
    return read_content(call, context)


def _read_json(value: Any, channel: Channel) -> Found:
    if isinstance(value, dict) and len(value) == 1:
        [(key, inner)] = value.items()
        if word(key) in forms.ENVELOPE_KEYS:
            value = inner
    if _has_text(value):
        yield as_text(value), channel


def _has_text(value: object) -> bool:
    return any(strings_in(value))


def _is_prose_in_disguise(value: object) -> bool:
    """Words_joined_like_these are valid base64 too."""
    if not isinstance(value, str) or len(value) > _LONGEST_DISGUISE:
        return False
    return not _is_data_url(value) and is_phrase(value)


def _is_data_url(value: object) -> bool:
    return isinstance(value, str) and value.startswith("data:")


def _is_label(name: str, value: object, context: Context) -> bool:
    is_address = context.kind in _ATTACHMENTS and name in forms.BYTES_KEYS and isinstance(value, str)
    if name not in forms.LABEL_KEYS and not is_address:
        return False
    return all(
        is_token(each) and not (context.from_outside and is_phrase(each)) for each in strings_in(value)
    )
