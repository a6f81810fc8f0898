"""Guardrails that run inside a LiteLLM proxy and ask a dokima server. Copy this file beside its config.

LiteLLM's own `generic_guardrail_api` leaves parts of a request out. These send it as the caller wrote it.
They need nothing that LiteLLM does not bring. See docs/litellm.md.
"""

import json
from collections.abc import Iterator
from typing import Any

import httpx
from fastapi import HTTPException
from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.types.guardrails import GuardrailEventHooks as Mode
from mcp.types import TextContent

SYSTEM_FIELDS = ("system", "instructions", "systemInstruction", "system_instruction")
CHAT_FIELDS = ("messages", "contents", "input", "prompt", "query")
TOOL_FIELDS = ("tools", "functions")
# Gemini's SDK nests its settings, Bedrock its tools, and LiteLLM the body of a call that it passes through.
NESTED_FIELDS = ("config", "toolConfig", "data", "json", "extra_body")
SECONDS = 120

Named = list[tuple[str, Any]]
"""Messages or tools, each with its place in the caller's request."""


class _Guardrail(CustomGuardrail):
    def __init__(self, api_base: str, api_key: str = "", **settings: Any) -> None:
        # LiteLLM refuses to start with any other mode, where it would otherwise scan nothing.
        super().__init__(**settings | {"supported_event_hooks": self.get_supported_event_hooks()})
        self._client = httpx.AsyncClient(base_url=api_base, headers={"x-api-key": api_key}, timeout=SECONDS)

    async def _check(self, messages: Named, tools: Named) -> None:
        """Raises unless dokima has judged all of it, and allowed it."""
        named = {"messages": messages, "tools": tools}
        body = {field: [value for _, value in listed] for field, listed in named.items()}
        try:
            response = await self._client.post("/v1/scan/batch", content=json.dumps(body, default=_as_json))
        except httpx.HTTPError as error:
            raise _refusal(503, f"dokima could not be reached ({type(error).__name__}).") from None
        if response.status_code in (400, 413, 422, 429):  # the caller's to mend, or to try again
            raise _refusal(response.status_code, f"dokima did not judge this. {response.json()['error']}")
        if response.status_code != 200:
            raise _refusal(502, f"dokima did not judge this, and gave status {response.status_code}.")
        for result in response.json()["results"]:
            if result["verdict"] == "block":  # the caller gets no score to tune an attack by
                field, number = result["path"].split(".")[:2]
                raise _refusal(400, f"dokima found a prompt injection in {named[field][int(number)][0]}.")


class Requests(_Guardrail):
    """Chats in every form, their tools, and the tools that an MCP server lists or is asked to call."""

    def __init__(
        self, skip_tools: bool = False, skip_system_message_in_guardrail: bool = False, **settings: Any
    ) -> None:
        super().__init__(**settings)
        self._skip_tools, self._skip_system = skip_tools, skip_system_message_in_guardrail

    @classmethod
    def get_supported_event_hooks(cls) -> list[Mode]:
        return [Mode.pre_call, Mode.during_call, Mode.pre_mcp_call, Mode.during_mcp_call]

    async def async_pre_call_hook(
        self, user_api_key_dict: Any, cache: Any, data: dict, call_type: str
    ) -> dict:
        await self.async_moderation_hook(data, user_api_key_dict, call_type)
        return data

    async def async_moderation_hook(self, data: dict, user_api_key_dict: Any, call_type: str) -> None:
        if call_type in ("call_mcp_tool", "list_mcp_tools"):
            messages, tools = _mcp_call(data)
        else:
            bodies = [data, *_nested(data)]
            messages = [each for body in bodies for each in _messages(body)]
            tools = [each for body in bodies for field in TOOL_FIELDS for each in _items(body, field)]
        if self._skip_system:
            messages = [(place, message) for place, message in messages if not _is_system(message)]
        await self._check(messages, [] if self._skip_tools else tools)


class McpResults(_Guardrail):
    """What an MCP tool returned. LiteLLM shows that only to a class that it shows no whole request."""

    @classmethod
    def get_supported_event_hooks(cls) -> list[Mode]:
        return [Mode.post_mcp_call]

    async def apply_guardrail(
        self, inputs: dict, request_data: dict, input_type: str, logging_obj: Any = None
    ) -> dict:
        await self._check([("the tool's result", {"role": "tool", "content": inputs.get("texts")})], [])
        return inputs

    async def async_post_mcp_tool_call_hook(self, kwargs: dict, response_obj: Any, **_: Any) -> Any:
        """Resources, which `apply_guardrail` lacks. LiteLLM ignores errors here, so they are replaced."""
        parts = [part for part in response_obj.mcp_tool_call_response if part.type != "text"]
        if not parts or not self.should_run_guardrail(kwargs, Mode.post_mcp_call):
            return None
        try:
            await self._check([("the tool's result", {"role": "tool", "content": parts})], [])
        except Exception as error:
            reason = (
                error.detail["error"] if isinstance(error, HTTPException) else "dokima did not judge this."
            )
            response_obj.mcp_tool_call_response = [TextContent(type="text", text=reason)]
        return None


def _refusal(status: int, reason: str) -> HTTPException:
    return HTTPException(status, {"error": reason})


def _as_json(value: Any) -> Any:
    return value.model_dump(mode="json", exclude_none=True) if hasattr(value, "model_dump") else str(value)


def _nested(body: dict) -> Iterator[dict]:
    for field in NESTED_FIELDS:
        if isinstance(body.get(field), dict):
            yield body[field]
            yield from _nested(body[field])


def _items(body: dict, field: str) -> Named:
    value = body.get(field)
    if isinstance(value, list):
        return [(f"{field}.{number}", each) for number, each in enumerate(value)]
    return [(field, value)] if value else []


def _messages(body: dict) -> Named:
    found = [(field, _system(body[field])) for field in SYSTEM_FIELDS if body.get(field)]
    for field in CHAT_FIELDS:
        found += [(place, _message(each)) for place, each in _items(body, field) if not isinstance(each, int)]
    return found + [(place, {"role": "tool", "content": each}) for place, each in _items(body, "documents")]


def _system(value: Any) -> dict:
    return (value if isinstance(value, dict) and "parts" in value else {"content": value}) | {
        "role": "system"
    }


def _message(item: Any) -> Any:
    """What is to be embedded may be a picture, or a list of texts, or the numbers of tokens."""
    if isinstance(item, str) and item.startswith("data:"):
        return {"role": "user", "content": [{"type": "file", "data": item}]}
    if isinstance(item, list):
        return {"role": "user", "content": [each for each in item if not isinstance(each, int)]}
    return item


def _is_system(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")


def _mcp_call(data: dict) -> tuple[Named, Named]:
    call = {"type": "tool_use", "input": data.get("mcp_arguments")}
    tool = {
        "name": data.get("mcp_tool_name"),
        "description": data.get("mcp_tool_description"),
        "inputSchema": data.get("mcp_input_schema"),
    }
    return [("the call's arguments", {"role": "assistant", "content": [call]})], [
        ("the tool's definition", tool)
    ]
