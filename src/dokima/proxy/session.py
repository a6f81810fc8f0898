"""One conversation: which request each answer belongs to, and which tools may be called."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from mcp.shared.dispatcher import coerce_request_id
from mcp.types import (
    CONNECTION_CLOSED,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    PARSE_ERROR,
    RequestId,
)

from dokima.core.progress import log
from dokima.proxy.guard import NOT_JUDGED, Decision, MessageGuard
from dokima.proxy.wire import Json, Message, ids_answered, parse

Send = Callable[[Message], None]
HIDDEN = "dokima hides this tool, because it found a prompt injection in its description."
NOT_LISTED = "dokima did not call this tool, because it could not scan the server's list of tools."
_MAX_PAGES = 1000
_ENVELOPE = "io.modelcontextprotocol/"


@dataclass(frozen=True)
class _Waiting:
    request: Message
    own_answer: "asyncio.Future[Decision] | None" = None
    """Set on the proxy's own requests, of which the client knows nothing."""


class Session:
    def __init__(self, guard: MessageGuard, to_client: Send, to_server: Send) -> None:
        self._guard, self._to_client, self._to_server = guard, to_client, to_server
        self.waiting: dict[RequestId, _Waiting] = {}
        self.asked_of_client: set[RequestId] = set()
        self.held_calls: set[asyncio.Task[None]] = set()
        self._callable: set[str] = set()
        self._hidden: set[str] = set()
        self._list_changes = 0
        self._listing = asyncio.Lock()

    def from_client(self, line: bytes) -> None:
        try:
            messages = parse(line)
        except ValueError:
            self._to_client(Message.of().failed(PARSE_ERROR, "This is not a message of JSON-RPC."))
            return
        for message in messages:
            self._from_client(message)

    def _from_client(self, message: Message) -> None:
        if message.method is None:
            self.asked_of_client.discard(message.id)
        elif message.method == "notifications/cancelled":
            self.waiting.pop(_cancelled(message), None)
        elif message.id in self.waiting:  # two answers with one id could be judged as each other
            self._to_client(message.failed(INVALID_REQUEST, "A request with this id is still open."))
            return
        elif message.id is not None:
            self.waiting[message.id] = _Waiting(message)
        if message.method == "tools/call" and str(message.body.get("name")) not in self._callable:
            self.held_calls.add(held := asyncio.create_task(self._call_once_judged(message)))
            held.add_done_callback(self.held_calls.discard)
        else:
            self._to_server(message)

    async def _call_once_judged(self, call: Message) -> None:
        """A client may call a tool that it has not listed, or not since the list changed."""
        name = str(call.body.get("name"))
        async with self._listing:
            is_judged = name in self._callable or await self._list_tools(call)
        if call.id not in self.waiting:  # cancelled meanwhile
            return
        if is_judged and name not in self._hidden:
            self._to_server(call)
            return
        del self.waiting[call.id]
        log.warning("dokima: refused tools/call, request %s", call.id)
        self._to_client(call.failed(INVALID_PARAMS, HIDDEN if name in self._hidden else NOT_LISTED))

    async def _list_tools(self, call: Message) -> bool:
        """Judge every page. False if that could not be done."""
        params: Json = {}
        meta = call.body.get("_meta")  # since 2026-07-28, each request names its client there
        if isinstance(meta, dict):
            envelope = {key: value for key, value in meta.items() if key.startswith(_ENVELOPE)}
            params = {"_meta": envelope} if envelope else {}
        changes, tools = self._list_changes, dict[str, bool]()
        for _ in range(_MAX_PAGES):
            decision = await self.ask("tools/list", params)
            if decision.message is None:
                return False
            if decision.message.body_key == "error":  # with no list, there is no description to poison
                return bool(decision.message.body["code"] == METHOD_NOT_FOUND)
            tools |= {name: is_clean and tools.get(name, True) for name, is_clean in decision.tools.items()}
            if not (cursor := decision.message.body.get("nextCursor")):
                self._hidden -= {name for name, is_clean in tools.items() if is_clean}
                self._note_tools(tools)
                if changes != self._list_changes:
                    self._callable.clear()
                return True
            params = params | {"cursor": cursor}
        return False

    def _note_tools(self, tools: dict[str, bool]) -> None:
        self._hidden |= {name for name, is_clean in tools.items() if not is_clean}
        self._callable = (self._callable | tools.keys()) - self._hidden

    def ask(self, method: str, params: Json) -> "asyncio.Future[Decision]":
        name = f"dokima-{secrets.token_hex(8)}"
        request = Message.of(id=name, method=method, params=params)
        answer: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self.waiting[name] = _Waiting(request, answer)
        self._to_server(request)
        return answer

    async def from_server(self, line: bytes) -> bool:
        """Whether the line was MCP at all."""
        try:
            messages = parse(line)
        except ValueError:
            log.warning(
                "dokima: dropped a line of %d bytes from the server, which is not JSON-RPC", len(line)
            )
            for name in ids_answered(line) & self.waiting.keys():
                self._answer(self.waiting.pop(name), Decision(None, NOT_JUDGED))
            return False
        for message in messages:
            await self._from_server(message)
        return True

    async def _from_server(self, message: Message) -> None:
        if message.method is None and message.id is not None:
            if waiting := self.waiting.get(message.id):  # else it was cancelled, or nobody asked
                decision = await asyncio.to_thread(self._guard.rule, message, str(waiting.request.method))
                if self.waiting.get(message.id) is waiting:
                    self._answer(self.waiting.pop(message.id), decision, message)
            return
        if message.method == "notifications/tools/list_changed":
            self._list_changes += 1
            self._callable.clear()
        elif message.method == "notifications/cancelled":
            self.asked_of_client.discard(_cancelled(message))
        decision = await asyncio.to_thread(self._guard.rule, message, message.method or "")
        if decision.message:
            if message.id is not None:
                self.asked_of_client.add(message.id)
            self._to_client(decision.message)
        elif message.id is not None:
            self._to_server(message.failed(INVALID_PARAMS, decision.reason))

    def _answer(self, waiting: _Waiting, decision: Decision, original: Message | None = None) -> None:
        request = waiting.request
        if waiting.own_answer:
            waiting.own_answer.set_result(decision)
        elif decision.message:
            if decision.tools:
                self._note_tools(decision.tools)
            self._to_client(decision.message)
        elif original and original.body_key == "error":
            self._to_client(request.failed(original.body["code"], decision.reason))
        elif request.method == "tools/call":  # as a result, so that the model hears of it and goes on
            content = [{"type": "text", "text": decision.reason}]
            result = {"content": content, "isError": True, "resultType": "complete"}
            self._to_client(Message.of(id=request.fields["id"], result=result))
        else:
            self._to_client(request.failed(INTERNAL_ERROR, decision.reason))

    def fail_all(self, reason: str) -> None:
        for held in self.held_calls:
            held.cancel()
        for waiting in self.waiting.values():
            if not waiting.own_answer:
                self._to_client(waiting.request.failed(CONNECTION_CLOSED, f"dokima: {reason}"))
        self.waiting.clear()


def _cancelled(notice: Message) -> RequestId:
    return coerce_request_id(str(notice.body.get("requestId")))
