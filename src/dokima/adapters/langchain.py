"""Middleware for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest, hook_config
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from dokima.adapters.results import cleaned_result, is_poisoned
from dokima.detect.detector import Detector
from dokima.detect.redaction import WITHHELD
from dokima.messages.tools import tool_text

REFUSAL = "I cannot act on this message, because it looks like a prompt injection."
_TOOLS_REMEMBERED = 1024


class DokimaMiddleware(AgentMiddleware[Any, Any, Any]):
    """Cleans tool results, hides poisoned tools, and ends the run at a user's attack.

    Without `redact`, a poisoned result is withheld whole. Messages are replaced in the agent's state,
    so that no later turn brings a payload back.
    """

    def __init__(self, detector: Detector | None = None, *, redact: bool = True) -> None:
        self.detector, self.redact = detector or Detector(), redact
        self._is_poisoned = lru_cache(_TOOLS_REMEMBERED)(partial(is_poisoned, self.detector))

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        """The caller may have brought a history."""
        messages = state["messages"]
        replaced = self._replacements(messages[: len(messages) - len(_unanswered(messages))])
        return {"messages": replaced} if replaced else None

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        replaced = self._replacements(_unanswered(state["messages"]))
        if any(isinstance(message, HumanMessage) for message in replaced):
            return {"messages": [*replaced, AIMessage(REFUSAL)], "jump_to": "end"}
        return {"messages": replaced} if replaced else None

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        return handler(request.override(tools=list(filter(self._is_honest, request.tools))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        return await self.wrap_model_call(request, handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return self._refusal(request) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        return self._refusal(request) or await handler(request)

    def _replacements(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        """Each has the id of the message whose place it takes."""
        replaced = []
        for message in messages:
            content = message.content
            if isinstance(message, ToolMessage):
                content = cleaned_result(self.detector, content, redact=self.redact)
            elif isinstance(message, HumanMessage) and self.detector.scan_messages([message]).blocked:
                content = WITHHELD
            if content is not message.content:
                replaced.append(message.model_copy(update={"content": content}))
        return replaced

    def _refusal(self, request: ToolCallRequest) -> ToolMessage | None:
        if request.tool is None or self._is_honest(request.tool):
            return None
        return ToolMessage(WITHHELD, tool_call_id=request.tool_call["id"], status="error")

    def _is_honest(self, tool: BaseTool | dict[str, Any]) -> bool:
        return not self._is_poisoned(
            tool_text(tool if isinstance(tool, dict) else convert_to_openai_tool(tool))
        )


def _unanswered(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """What has come since the model last spoke."""
    return list(takewhile(lambda message: not isinstance(message, AIMessage), reversed(messages)))[::-1]
