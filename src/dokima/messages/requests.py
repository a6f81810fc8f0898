"""All the texts of a logged request."""

from dokima.messages.chats import chat_pieces
from dokima.messages.pieces import Piece
from dokima.messages.tools import tool_pieces


def request_pieces(messages: object, tools: object, system: object) -> list[Piece]:
    """A request has more beside its messages, and an "allow" must answer for that too."""
    pieces = chat_pieces(messages) + tool_pieces(tools)
    of_system = chat_pieces([{"role": "system", "content": system}])
    return pieces + [piece._replace(path="system") for piece in of_system]
