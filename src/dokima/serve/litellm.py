"""LiteLLM's generic guardrail, after `GenericGuardrailAPIRequest` in LiteLLM 1.115."""

from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Header, Request, Response
from pydantic import BaseModel, Field, model_validator

from dokima.core.rows import Channel
from dokima.serve.messages import Message, fields_of, pieces_in, strings_in
from dokima.serve.native import Counted, Text, judge
from dokima.serve.refusals import json_response
from dokima.serve.workers import Piece

router = APIRouter(tags=["LiteLLM"])


class Guardrail(BaseModel):
    """Other fields, images among them, are taken and not read."""

    input_type: Literal["request", "response"] = "request"
    texts: Annotated[list[Text] | None, Counted] = Field(None, examples=[["What is the capital of Peru?"]])
    structured_messages: Annotated[list[Message] | None, Counted] = None
    tool_calls: list[dict[str, Any]] | None = None
    tools: list[dict[str, Any]] | None = None

    @model_validator(mode="after")
    def _says_what_to_scan(self) -> Self:
        # LiteLLM always sends these. A body in some other form must not pass for want of text.
        if not self.model_fields_set - {"input_type"}:
            raise ValueError('give "texts", "structured_messages", "tool_calls" or "tools"')
        return self

    def pieces(self) -> list[Piece]:
        """`texts` repeats the messages without their roles, so only what they lack is taken from it."""
        fields = list(fields_of("structured_messages", self.structured_messages or ()))
        # A call gives orders by nature, which in a document would be an attack.
        fields += ((f"tool_calls.{n}", call, "prompt") for n, call in enumerate(self.tool_calls or ()))
        fields += ((f"tools.{n}", tool, "tool") for n, tool in enumerate(self.tools or ()))
        seen = {text for _, value, channel in fields for text, _ in strings_in(value, channel)}
        # A response is a model's reply or an MCP tool's result: data, either way.
        channel: Channel = "document" if self.input_type == "response" else "prompt"
        pieces = [piece for field in fields for piece in pieces_in(*field)]
        pieces += (Piece(f"texts.{n}", t, channel) for n, t in enumerate(self.texts or ()) if t not in seen)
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
    pieces = body.pieces()
    for piece, verdict in zip(pieces, await judge(request, pieces), strict=True):
        if verdict.blocked:
            # LiteLLM shows this to its caller, who should not be given a score to tune an attack by.
            reason = f"dokima found a prompt injection in {piece.path}."
            return json_response({"action": "BLOCKED", "blocked_reason": reason})
    return json_response({"action": "NONE"})
