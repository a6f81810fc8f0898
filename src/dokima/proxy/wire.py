"""Lines of JSON-RPC. A message keeps its own bytes, so that what is not changed passes exactly as it came."""

import json
import re
from dataclasses import dataclass
from typing import Any

from mcp.shared.dispatcher import coerce_request_id
from mcp.types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse, RequestId
from pydantic import BaseModel

from dokima.messages.values import is_token

Json = dict[str, Any]
_ID = re.compile(rb'"id"\s*:\s*"?([^",}\s]{1,200})')


@dataclass(frozen=True)
class Message:
    fields: Json
    line: bytes

    @classmethod
    def of(cls, **fields: Any) -> "Message":
        fields = {"jsonrpc": "2.0", **fields}
        return cls(fields, json.dumps(fields, separators=(",", ":")).encode())

    @property
    def method(self) -> str | None:
        return self.fields.get("method")

    @property
    def id(self) -> RequestId | None:
        """As the SDKs match it: "7" is 7."""
        return coerce_request_id(self.fields["id"]) if self.fields.get("id") is not None else None

    @property
    def body_key(self) -> str:
        return next((key for key in ("result", "error") if key in self.fields), "params")

    @property
    def body(self) -> Json:
        return self.fields.get(self.body_key) or {}

    def with_body(self, body: Json) -> "Message":
        return Message.of(**self.fields | {self.body_key: body})

    def failed(self, code: int, reason: str) -> "Message":
        """The error that answers this request, or that takes the place of this response."""
        return Message.of(id=self.fields.get("id"), error={"code": code, "message": reason})


def parse(line: bytes) -> list[Message]:
    """One message, or those of a batch. Raises ValueError, whose text may repeat the line's.

    Where two parsers could read a line differently, it is written again as it was read here. Otherwise
    a repeated key, a bad byte or a carriage return could show the other side what was never judged.
    """
    text = line.decode(errors="replace")
    is_ambiguous = "\r" in text.rstrip() or text.encode() != line

    def note_repeats(pairs: list[tuple[str, Any]]) -> Json:
        nonlocal is_ambiguous
        fields = dict(pairs)
        is_ambiguous |= len(fields) < len(pairs)
        return fields

    try:
        value = json.loads(text.removeprefix("\ufeff"), object_pairs_hook=note_repeats)
        if isinstance(value, list):
            return [Message.of(**_envelope(each)) for each in value]
        fields = _envelope(value)
        return [Message.of(**fields) if is_ambiguous or len(fields) < len(value) else Message(fields, line)]
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _envelope(value: Any) -> Json:
    """The fields that JSON-RPC gives this kind of message, and no others."""
    kind: type[BaseModel]
    match value:
        case {"method": str(method)} if is_token(method):
            kind = JSONRPCNotification if value.get("id") is None else JSONRPCRequest
        case {"error": dict()}:
            kind = JSONRPCError
        case {"result": _}:
            kind = JSONRPCResponse
        case _:
            raise ValueError("not JSON-RPC")
    kind.model_validate({"id": None, **value}, strict=True)
    return {key: each for key, each in value.items() if key in kind.model_fields}


def ids_answered(line: bytes) -> set[RequestId]:
    """Which requests a line that cannot be parsed may have been meant to answer."""
    if b'"result"' not in line and b'"error"' not in line:
        return set()
    return {coerce_request_id(found.decode(errors="replace")) for found in _ID.findall(line)}
