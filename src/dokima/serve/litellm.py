"""LiteLLM's generic guardrail, after `GenericGuardrailAPIRequest` in LiteLLM 1.115."""

from typing import Annotated, Literal, Self

from fastapi import APIRouter, Header, Request, Response
from pydantic import BaseModel, Field, model_validator

from dokima.core.limits import MAX_CHAT_TEXTS
from dokima.core.rows import Channel
from dokima.messages.chats import chat_pieces
from dokima.messages.pieces import Piece
from dokima.messages.tools import tool_pieces
from dokima.messages.values import as_text, strings_in, within_depth
from dokima.serve.native import ChatItems, Text, at_most, lanes_of, parsed
from dokima.serve.refusals import json_response

router = APIRouter(tags=["LiteLLM"])


class Guardrail(BaseModel):
    """Other fields, images among them, are taken and not read."""

    input_type: Literal["request", "response"] = "request"
    texts: Annotated[list[Text] | None, at_most(MAX_CHAT_TEXTS)] = Field(
        None, examples=[["What is the capital of Peru?"]]
    )
    structured_messages: ChatItems = None
    tool_calls: ChatItems = None
    tools: ChatItems = None

    @model_validator(mode="after")
    def _says_what_to_scan(self) -> Self:
        # LiteLLM always sends these. A body in some other form must not pass for want of text.
        if not self.model_fields_set - {"input_type"}:
            raise ValueError('give "texts", "structured_messages", "tool_calls" or "tools"')
        return self

    def pieces(self) -> list[Piece]:
        """`texts` repeats the messages without their roles, so only what they lack is taken from it."""
        pieces = chat_pieces(self.structured_messages or [], "structured_messages")
        calls = chat_pieces([{"role": "assistant", "tool_calls": self.tool_calls}])
        pieces += (Piece(f"tool_calls.{call.part}", call.text, call.channel) for call in calls)
        pieces += tool_pieces(self.tools or [])
        with within_depth("The body"):
            seen = set(strings_in([self.structured_messages, self.tool_calls, self.tools]))
        # A response is a model's reply or an MCP tool's result: data, either way.
        channel: Channel = "document" if self.input_type == "response" else "prompt"
        texts = enumerate(self.texts or ())
        pieces += (Piece(f"texts.{n}", as_text(text), channel) for n, text in texts if text not in seen)
        first: dict[tuple[str, Channel], Piece] = {}
        for piece in pieces:
            first.setdefault((piece.text, piece.channel), piece)
        return list(first.values())


class Ruling(BaseModel):
    action: Literal["NONE", "BLOCKED"]
    blocked_reason: str | None = None


@router.post("/beta/litellm_basic_guardrail_api", response_model=Ruling)
async def guardrail(
    body: Guardrail,
    request: Request,
    x_dokima_skip: Annotated[Literal["tools"] | None, Header(description="Leave `tools` unread.")] = None,
) -> Response:
    """Judge a request or a response that is passing through a LiteLLM proxy."""
    # A header, which only the proxy's operator can set. Its callers can add to the body's parameters.
    if x_dokima_skip:
        body.tools = None
    pieces = await parsed(body.pieces)
    for piece, verdict in zip(pieces, await lanes_of(request).scan_chat(pieces), strict=True):
        if verdict.blocked:
            # LiteLLM shows this to its caller, who should not be given a score to tune an attack by.
            reason = f"dokima found a prompt injection in {piece.path}."
            return json_response({"action": "BLOCKED", "blocked_reason": reason})
    return json_response({"action": "NONE"})
