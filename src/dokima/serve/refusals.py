"""Every answer that is not a verdict: `{"error", "code"}`, with a status of 400 or more."""

import json
import traceback
from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

STATUSES = {
    "invalid_json": 400,
    "unauthorized": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "body_timeout": 408,
    "body_too_large": 413,
    "text_too_long": 413,
    "too_many_texts": 413,
    "too_many_values": 413,
    "unsupported_encoding": 415,
    "invalid_request": 422,
    # Not 503: LiteLLM reads that as "unreachable", which an operator may have told it to let through.
    "overloaded": 429,
    "internal_error": 500,
}
_HEADERS = {"unauthorized": {"WWW-Authenticate": "Bearer"}, "overloaded": {"Retry-After": "1"}}
_FAULTS_SHOWN, _NAME_CHARS = 3, 40


class Error(BaseModel):
    error: str = Field(description="What is wrong, and what to do about it.")
    code: str = Field(json_schema_extra={"enum": list(STATUSES)})


class Refusal(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def response(self) -> Response:
        content = {"error": str(self), "code": self.code}
        return json_response(content, STATUSES[self.code], _HEADERS.get(self.code))


def overloaded() -> Refusal:
    return Refusal("overloaded", "Too much is waiting to be scanned. Try again shortly.")


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """In ASCII, so that a lone surrogate in a caller's id can be sent back."""
    return Response(json.dumps(content, allow_nan=False), status, headers, "application/json")


def without_text(error: BaseException) -> str:
    """An error's type and place, for the log. Its message is left out: it may quote a scanned text."""
    return "".join([f"{type(error).__name__} at\n", *traceback.format_tb(error.__traceback__)]).rstrip()


async def refuse_invalid(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would quote the whole input."""
    faults = error.errors()
    if faults[0]["type"] == "json_invalid":
        message = f"The body is not JSON: {faults[0]['ctx']['error']} (character {faults[0]['loc'][1]:,})."
        return Refusal("invalid_json", message).response()
    places = (".".join(str(step)[:_NAME_CHARS] for step in fault["loc"][1:]) or "body" for fault in faults)
    shown = [f"{place}: {fault['msg']}" for place, fault in zip(places, faults[:_FAULTS_SHOWN], strict=False)]
    return Refusal("invalid_request", f"{'; '.join(shown)}. See /docs.").response()


async def refuse_unroutable(_: Request, error: HTTPException) -> Response:
    if error.status_code == 400:  # FastAPI's word for whatever else json.loads raised
        causes = {UnicodeDecodeError: "is not UTF-8", RecursionError: "is nested too deeply"}
        cause = next((words for kind, words in causes.items() if isinstance(error.__cause__, kind)), None)
        return Refusal("invalid_json", f"The body {cause or 'cannot be read as JSON'}.").response()
    code = "method_not_allowed" if error.status_code == 405 else "not_found"
    content = {"error": f"{error.detail}. See /docs.", "code": code}
    return json_response(content, error.status_code, error.headers)
