"""The texts in chat messages, in OpenAI's form or Anthropic's.

Formats keep gaining kinds of content. So every string is read but those known to hold no prose, and a
kind that is unknown here is scanned rather than passed.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from dokima.core.rows import CHANNELS, Channel
from dokima.serve.workers import Piece

_DATA_ROLES = {"tool", "function", "ipython"}
_DATA_KINDS = ("result", "document", "call_output")  # endings, as in web_search_tool_result
_MEDIA_KINDS = {
    *("image", "image_url", "input_image", "audio", "input_audio", "video_url", "file", "input_file"),
    *("base64", "redacted_thinking"),
}
_LABELS = {"type", "id", "name", "tool_call_id", "tool_use_id", "call_id", "media_type", "signature"}
_DATA_FIELDS = {"id", "name", "signature"}  # inside a tool's result, an outsider may have written these
_NAME_CHARS = 40


class Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    role: str = Field(description="`tool` and `function` are read as documents, the others as prompts.")
    content: Any = Field(None, description="A string, or a list of parts.")


def strings_in(value: object, channel: Channel) -> Iterator[tuple[str, Channel]]:
    """In order, and without recursion: the caller chose the depth."""
    stack = [(value, channel)]
    while stack:
        value, channel = stack.pop()
        if isinstance(value, str):
            yield value, channel
        elif isinstance(value, list):
            stack += ((each, channel) for each in reversed(value))
        elif isinstance(value, dict):
            kind = value["type"] if isinstance(value.get("type"), str) else ""
            inner: Channel = "document" if kind.endswith(_DATA_KINDS) and channel != "tool" else channel
            for key, each in reversed(value.items()):
                is_data = inner == "document" and key in _DATA_FIELDS
                if (_is_label(key, each) and not is_data) or (kind in _MEDIA_KINDS and _is_media(each)):
                    continue
                stack.append((each, inner))
                if key and not _is_token(key):
                    stack.append((key, inner))


def _is_label(key: str, value: object) -> bool:
    return key in _LABELS and _is_token(value)


def _is_token(value: object) -> bool:
    """An identifier, an address or encoded bytes. Prose in the same place is still read."""
    return isinstance(value, str) and value.isascii() and len(value.split(maxsplit=1)) < 2


def _is_media(value: object) -> bool:
    if isinstance(value, dict):  # a file's name may have spaces, and its bytes are still not text
        return all(_is_token(each) or not each or key == "filename" for key, each in value.items())
    return _is_token(value)


def pieces_in(path: str, value: object, channel: Channel) -> Iterator[Piece]:
    """One text for each channel. Parts are joined, as the model will join them."""
    found = list(strings_in(value, channel))
    for each in CHANNELS:
        if texts := [text for text, its_channel in found if its_channel == each]:
            yield Piece(path, "\n".join(texts), each)


def fields_of(path: str, messages: Sequence[Message]) -> Iterator[tuple[str, object, Channel]]:
    """Each message's content, tool calls and whatever else it has, with the channel that its role implies."""
    for number, message in enumerate(messages):
        channel: Channel = "document" if message.role.lower() in _DATA_ROLES else "prompt"
        for key, value in message:
            if key != "role" and not _is_label(key, value):
                yield f"{path}.{number}.{key[:_NAME_CHARS]}", value, channel
