"""Guardrails for the OpenAI Agents SDK."""

import asyncio
import copy
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    GuardrailFunctionOutput,
    InputGuardrail,
    ItemHelpers,
    ToolGuardrailFunctionOutput,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from openai.types.responses import ResponseFunctionToolCall

from dokima.adapters.results import cleaned_result, is_poisoned
from dokima.detect.detector import Detector
from dokima.messages.tools import tool_text

_ANY_CALL = ResponseFunctionToolCall(type="function_call", call_id="call", name="tool", arguments="{}")


def guarded(agent: Agent[Any], detector: Detector | None = None, *, redact: bool = True) -> Agent[Any]:
    """A copy of the agent with both guardrails, and without its poisoned function tools."""
    detector = detector or Detector()
    on_output, tools = tool_output_guardrail(detector, redact=redact), []
    for tool in agent.tools:
        if isinstance(tool, FunctionTool):
            shown = {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.params_json_schema,
            }
            if is_poisoned(detector, tool_text(shown)):
                continue
            tool = copy.copy(tool)
            # The SDK stops at the first guardrail that rejects, so ours comes after the caller's own.
            tool.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), on_output]
        tools.append(tool)
    return agent.clone(tools=tools, input_guardrails=[*agent.input_guardrails, input_guardrail(detector)])


def input_guardrail(detector: Detector) -> InputGuardrail[Any]:
    """Trips before the model is called. Its `output_info` is the verdict, which holds no scanned text."""

    async def scan(context: Any, agent: Any, items: Any) -> GuardrailFunctionOutput:
        verdict = await asyncio.to_thread(
            detector.scan_messages, [items] if isinstance(items, str) else items
        )
        return GuardrailFunctionOutput(verdict.to_json(), tripwire_triggered=verdict.blocked)

    return InputGuardrail(scan, name="dokima", run_in_parallel=False)


def tool_output_guardrail(detector: Detector, *, redact: bool = True) -> ToolOutputGuardrail[Any]:
    """Gives the model the redacted text in place of a poisoned result. Without `redact`, none of it."""

    async def scan(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        sent = ItemHelpers.tool_call_output_item(_ANY_CALL, data.output)["output"]
        cleaned = await asyncio.to_thread(cleaned_result, detector, sent, redact=redact)
        if cleaned is sent:
            return ToolGuardrailFunctionOutput.allow()
        if isinstance(cleaned, list):  # a guardrail can give only a string
            cleaned = "\n".join(part["text"] for part in cleaned if "text" in part)
        return ToolGuardrailFunctionOutput.reject_content(cleaned)

    return ToolOutputGuardrail(scan, name="dokima")
