"""Which channel each field of an MCP message is read on, and which fields can lose a sentence."""

import base64
from collections.abc import Iterator
from typing import Any

from dokima.core.rows import Channel
from dokima.detect.detector import Detector
from dokima.documents.files import document_text, is_document, is_other_archive
from dokima.messages.chats import chat_pieces
from dokima.messages.tools import tool_text
from dokima.messages.values import is_token, strings_in
from dokima.proxy.wire import Json

Texts = Iterator[tuple[str, Channel]]

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
_HANDSHAKE: dict[str, Channel] = {"instructions": "tool", "serverInfo": "tool"}
# Every other field is a document. A prompt gives orders by nature, and a server may say how it is to be used.
_CHANNELS: dict[str, dict[str, Channel]] = {
    "initialize": _HANDSHAKE,
    "server/discover": _HANDSHAKE,
    "prompts/get": {"messages": "prompt", "description": "tool"},
    "sampling/createMessage": {"messages": "prompt", "systemPrompt": "prompt", "tools": "tool"},
}
# These are for the client's program. A false alarm on a cursor would end the paging, so only prose is read.
_MACHINERY = {
    *("_meta", "icons", "nextCursor", "requestState", "progressToken", "requestId", "resultType"),
    *("cacheScope", "capabilities", "protocolVersion", "supportedVersions", "notifications", "level"),
    *("task", "tasks", "taskId", "createdAt", "lastUpdatedAt", "elicitationId", "includeContext", "mode"),
}
# The protocol leaves these free, so a marker in one breaks no client.
_FREE = {
    *("text", "title", "description", "instructions", "systemPrompt", "message", "statusMessage", "reason"),
    *("structuredContent", "data", "values", "_meta"),
}


def field_channel(method: str, key: str) -> Channel:
    return _CHANNELS.get(method, {}).get(key, "document")


def field_texts(method: str, key: str, value: Any) -> Texts:
    """The texts in one field of a result, an error or a server's parameters."""
    channel = field_channel(method, key)
    if key in _MACHINERY:
        yield from ((text, channel) for text in strings_in(value) if not is_token(text))
    elif key == "inputRequests":  # since 2026-07-28, a server's own requests come inside a result
        for name, request in value.items():
            yield from field_texts(method, "_meta", [name, request | {"params": None}])
            for inner in (request.get("params") or {}).items():
                yield from field_texts(request["method"], *inner)
    elif channel == "tool":
        for entry in value if isinstance(value, list) else [value]:
            yield from entry_texts(entry)
    elif channel == "prompt":
        chat = value if isinstance(value, list) else [value]
        yield from ((piece.text, piece.channel) for piece in chat_pieces(chat) if value)
        for content in (message.get("content") for message in chat if isinstance(message, dict)):
            yield from _attached_documents(content if isinstance(content, list) else [content])
    else:  # whatever role the server may claim for it
        yield from ((piece.text, channel) for piece in chat_pieces([{key: value}]))
        if key in ("content", "contents") and isinstance(value, list):
            yield from _attached_documents(value)


def _attached_documents(parts: list[Any]) -> Texts:
    yield from ((text, "document") for text in map(_attached_document, parts) if text)


def _attached_document(part: Any) -> str:
    """The text of a PDF or Word file. One that cannot be read is an error, so it does not pass."""
    match part:
        case {"blob": str(blob)} | {"resource": {"blob": str(blob)}}:
            data = base64.b64decode(blob)
            if is_document(data, "") and not is_other_archive(data):
                return document_text(data)
    return ""


def entry_texts(entry: Any) -> Texts:
    """What a tool, a prompt, a resource or the server says of itself."""
    if isinstance(entry, dict) and "icons" in entry:
        yield from field_texts("", "icons", entry["icons"])
        entry = entry | {"icons": None}
    yield tool_text(entry), "tool"


def redacted(detector: Detector, key: str, value: Any, channel: Channel) -> Any:
    """The field, with markers in its free text. Names, types and addresses stay as they are."""
    if key in _FREE:
        return detector.redact(value, channel)
    if isinstance(value, list):
        return [redacted(detector, key, each, channel) for each in value]
    if not isinstance(value, dict) or value.get("type") in ("image", "audio"):
        return value
    if key == "inputRequests":
        return {name: _redacted_request(detector, request) for name, request in value.items()}
    if value.get("type") in ("resource", "resource_link", "tool_result"):
        channel = "document"
    return {inner: redacted(detector, inner, each, channel) for inner, each in value.items()}


def _redacted_request(detector: Detector, request: Json) -> Json:
    params = {
        key: redacted(detector, key, value, field_channel(request["method"], key))
        for key, value in (request.get("params") or {}).items()
    }
    return request | {"params": params} if params else request
