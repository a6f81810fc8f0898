import pytest
from google.genai import types as gemini
from langchain_core.tools import tool
from mcp import types as mcp

from dokima.messages.tools import tool_pieces

HEAD = {"name": "add", "description": "Adds numbers."}
SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "integer", "description": "The first."}},
    "required": ["a"],
}
DECLARATION = HEAD | {"parameters": SCHEMA}


def texts(tools):
    return [piece.text for piece in tool_pieces(tools)]


@pytest.mark.parametrize(
    "tools",
    [
        [{"type": "function", "function": DECLARATION}],
        [{"type": "function", "strict": True, **DECLARATION}],
        [{"input_schema": SCHEMA, **HEAD}],
        {"tools": [{"toolSpec": HEAD | {"inputSchema": {"json": SCHEMA}}}]},
        [{"functionDeclarations": [DECLARATION]}],
        [gemini.Tool(function_declarations=[DECLARATION])],
        mcp.ListToolsResult(tools=[mcp.Tool(**HEAD, input_schema=SCHEMA)]),
    ],
)
def test_every_form_gives_the_same_text(tools):
    assert texts(tools) == ["add\nAdds numbers.\na\nThe first."]


def test_all_of_a_schema_is_read():
    field = {"enum": ["a choice"], "default": "a default", "x-note": {"a key": None, "name": "a name"}}
    [text] = texts([HEAD | {"inputSchema": {"properties": {"contents_of_id_rsa": field}}}])
    assert {"contents_of_id_rsa", "a choice", "a default", "a key", "a name"} <= set(text.splitlines())


def test_each_tool_has_a_piece_even_if_it_says_nothing():
    pieces = tool_pieces([{}, {"functionDeclarations": [HEAD, HEAD]}])
    assert [(piece.path, piece.part) for piece in pieces] == [
        ("tools.0", None),
        ("tools.1", 0),
        ("tools.1", 1),
    ]


def test_functions_and_langchains_tools_are_read_by_their_docstrings():
    def add(a: int) -> int:
        """Adds numbers.

        Args:
            a: The first.
        """

    for text in texts([add, tool(add, parse_docstring=True)]):
        assert ("Adds numbers." in text, "The first." in text) == (True, True)
