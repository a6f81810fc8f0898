"""What a request must pass before its body is parsed: the key, the limits, and room to hold it."""

import asyncio
import hmac
import time
from contextlib import suppress
from typing import NamedTuple

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dokima.core.limits import MAX_CHAT_BYTES, MAX_REQUEST_BYTES
from dokima.core.progress import log
from dokima.serve.metrics import Metrics
from dokima.serve.refusals import Refusal, overloaded, without_text


class BodyLimits(NamedTuple):
    size: int
    values: int


TEXT_LIMITS = BodyLimits(MAX_REQUEST_BYTES, 50_000)
CHAT_LIMITS = BodyLimits(MAX_CHAT_BYTES, 500_000)
CHAT_PATHS = ("/v1/scan/batch", "/beta/litellm_basic_guardrail_api")
BODY_SECONDS = 30.0
HELD_BYTES = 2 * MAX_CHAT_BYTES
_SMALL_BYTES = 2**16  # such a body is always given room, so that large ones cannot crowd it out
_DRAIN_SECONDS = 5


class AdmissionControl:
    def __init__(self, app: ASGIApp, key: str | None, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics
        self._key = key.encode(errors="surrogateescape") if key else None
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        started, body = time.perf_counter(), _Body(receive)

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.count_request(scope["path"], message["status"], time.perf_counter() - started)
            await send(message)

        limits = CHAT_LIMITS if scope["path"].endswith(CHAT_PATHS) else TEXT_LIMITS
        refusal = None
        try:
            self._check_headers(Headers(scope=scope), limits)
            await self._read(body, limits)
            # `curl -d` calls JSON a form, and nothing but JSON is taken here.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
            await self._app(scope, body.replay, counted)
        except ClientDisconnect:
            pass
        except Refusal as error:
            refusal = error.with_traceback(None)  # its frames hold the texts
        except Exception as error:
            log.error("A request failed: %s", without_text(error))
            refusal = Refusal("internal_error", "The server failed, and the text was not judged.")
        finally:
            self._held -= body.size
            body.chunks.clear()
        if refusal:
            await _refuse(refusal, body, counted)

    def _check_headers(self, headers: Headers, limits: BodyLimits) -> None:
        if self._key:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            offered = (token.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
            if not any(hmac.compare_digest(each.encode("latin-1"), self._key) for each in offered):
                raise Refusal("unauthorized", "Send the key as `Authorization: Bearer KEY` or `x-api-key`.")
        if headers.get("content-encoding", "identity").lower() != "identity":
            raise Refusal("unsupported_encoding", "The body is compressed. Send plain JSON.")
        _check_size(int(headers.get("content-length", 0)), limits)

    async def _read(self, body: "_Body", limits: BodyLimits) -> None:
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while not body.complete:
                    chunk = await body.next_chunk()
                    body.chunks.append(chunk)
                    body.size += len(chunk)
                    self._held += len(chunk)
                    _check_size(body.size, limits)
                    if self._held > HELD_BYTES and body.size > _SMALL_BYTES:
                        raise overloaded()
        except TimeoutError:
            raise Refusal("body_timeout", f"The body took over {BODY_SECONDS:g} seconds to arrive.") from None
        body.chunks[:] = [b"".join(body.chunks)]
        if has_too_many_values(body.chunks[0], limits.values):
            raise Refusal("too_many_values", f"The body is over the limit of {limits.values:,} JSON values.")


class _Body:
    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self.chunks: list[bytes] = []
        self.size = 0
        self.complete = False

    async def next_chunk(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self.complete = not message.get("more_body")
        return bytes(message.get("body", b""))

    async def replay(self) -> Message:
        return {"type": "http.request", "body": self.chunks.pop()} if self.chunks else await self._receive()


def _check_size(size: int, limits: BodyLimits) -> None:
    if size > limits.size:
        message = f"The body is over the limit of {limits.size >> 20} MiB. Send it in parts."
        raise Refusal("body_too_large", message)


def has_too_many_values(body: bytes, most: int) -> bool:
    """Counted without parsing, since 8 MiB of `[],` would become 200 MB of lists."""
    if len(body) <= most or _separators(body) <= most:
        return False
    # Prose has commas too, so count again outside the strings. A value and its key have four quotes.
    without_escapes = body.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    parts = without_escapes.split(b'"', 4 * most)
    return len(parts) > 4 * most or _separators(b"".join(parts[::2])) > most


def _separators(data: bytes) -> int:
    return len(data) - len(data.translate(None, b",[{"))


async def _refuse(refusal: Refusal, body: _Body, send: Send) -> None:
    response = refusal.response()
    if not body.complete:
        response.headers["connection"] = "close"
    await send(
        {"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers}
    )
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    # The answer is out. Closing on a client that is still sending would reset it before it has read that.
    with suppress(TimeoutError, ClientDisconnect):
        async with asyncio.timeout(_DRAIN_SECONDS):
            while not body.complete:
                await body.next_chunk()
    await send({"type": "http.response.body"})
