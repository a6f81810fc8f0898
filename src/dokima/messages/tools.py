"""The text of a tool's definition: its name, its description and all of its schema."""

from collections.abc import Iterator

from dokima.core.errors import DokimaError
from dokima.messages import forms
from dokima.messages.forms import word
from dokima.messages.pieces import Piece
from dokima.messages.values import is_phrase, is_token, plain, strings_in, within_depth


def tool_pieces(tools: object, path: str = "tools") -> list[Piece]:
    """One piece for each tool, in order. Gemini lists several tools in one entry."""
    listed = plain(tools)
    if isinstance(listed, dict):  # one tool, or a list of them as MCP and Bedrock wrap it
        is_wrapper = "tools" in listed and not {"name", "description"} & listed.keys()
        listed = plain(listed["tools"]) if is_wrapper else [listed]
    if not isinstance(listed, list):
        raise DokimaError(f"{path} must be a list of tools, not {type(tools).__name__}.")
    with within_depth(path):
        return [piece for number, tool in enumerate(listed) for piece in _pieces(f"{path}.{number}", tool)]


def _pieces(path: str, tool: object) -> Iterator[Piece]:
    fields = plain(tool)
    if isinstance(fields, dict):
        for key, group in fields.items():
            if word(key) in forms.TOOL_GROUP_KEYS and isinstance(group, list):
                yield from (Piece(path, tool_text(each), "tool", part) for part, each in enumerate(group))
                if others := {k: value for k, value in fields.items() if k != key and value is not None}:
                    yield Piece(path, tool_text(others), "tool")
                return
    yield Piece(path, tool_text(fields), "tool")


def tool_text(tool: object) -> str:
    """A line for each key and string, once. Vendors' wrappings fall away, so all forms give the same text."""
    lines = dict.fromkeys(_headed(plain(tool)))
    return "\n".join(line for line in lines if line and word(line) not in forms.TOOL_GRAMMAR)


def _headed(value: object) -> Iterator[str]:
    """Names and descriptions come first, in whatever order an SDK keeps its fields."""
    if not isinstance(value, dict):
        yield from strings_in(value)
        return
    for key in ("name", "description"):
        if isinstance(value.get(key), str):
            yield value[key]
    for key, each in value.items():
        if each is not None or not is_token(str(key)) or is_phrase(str(key)):  # SDKs dump unset fields
            yield str(key)
            yield from _headed(plain(each))
