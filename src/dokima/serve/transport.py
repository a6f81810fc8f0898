"""How uvicorn is set up."""

import asyncio
import sys
import time
from contextlib import suppress
from types import FrameType
from typing import ClassVar

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEAD_BYTES = 2**16
# Longer than the minute for which proxies and load balancers reuse an idle connection.
_KEEP_ALIVE_SECONDS = 75
_HEAD_SECONDS = 10
_MOST_CONNECTIONS = 8192
_SPARE_FILES = 128  # for workers, the model and the pages


def _room_for_connections() -> int:
    """Each connection is an open file, of which a process is often allowed 1,024 until it asks for more."""
    if sys.platform == "win32":
        return _MOST_CONNECTIONS
    import resource

    wanted = _MOST_CONNECTIONS + _SPARE_FILES
    soft, hard = (wanted if n < 0 else min(n, wanted) for n in resource.getrlimit(resource.RLIMIT_NOFILE))
    if soft < hard:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
            soft = hard
    return max(soft - _SPARE_FILES, soft // 2)


class _Protocol(HttpToolsProtocol):
    """httptools is uvicorn's quick parser, but it would buffer headers of any length, and wait for ever."""

    room: ClassVar[int]
    idle: ClassVar[dict["_Protocol", None]]
    """The connections on which the server waits for the client, the longest wait first."""
    _outside_body = 0
    _head_deadline: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_head(_HEAD_SECONDS)
        if len(self.connections) > self.room:
            next(iter(self.idle))._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._head_deadline.cancel()
        self.idle.pop(self, None)
        super().connection_lost(exc)

    def _await_head(self, seconds: float) -> None:
        self.idle.pop(self, None)
        self.idle[self] = None
        self._head_deadline = self.loop.call_later(seconds, self._drop)

    def _drop(self) -> None:
        self.idle.pop(self, None)
        self.connections.discard(self)
        self.transport.abort()

    def on_headers_complete(self) -> None:
        self._head_deadline.cancel()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.cycle.response_complete and not self.transport.is_closing():  # else another is pipelined
            self._await_head(_KEEP_ALIVE_SECONDS + _HEAD_SECONDS)

    def pause_writing(self) -> None:
        self.idle[self] = None  # the client is not reading its answer
        super().pause_writing()

    def data_received(self, data: bytes) -> None:
        self._outside_body += len(data)
        super().data_received(data)
        if self._outside_body > _MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The headers are over the limit of 64 KiB.")

    def on_body(self, body: bytes) -> None:
        self._outside_body = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._outside_body = 0
        if not self.cycle.response_complete:
            self.idle.pop(self, None)
        super().on_message_complete()


class _Server(uvicorn.Server):
    _echoes_until = 0.0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second Ctrl-C drops what is in flight. But a launcher that forwards signals makes two of one."""
        if time.monotonic() > self._echoes_until:
            self._echoes_until = time.monotonic() + 0.5
            super().handle_exit(sig, frame)


def server_for(app: FastAPI) -> uvicorn.Server:
    class Protocol(_Protocol):
        room = _room_for_connections()
        idle: ClassVar[dict[_Protocol, None]] = {}

    config = uvicorn.Config(
        app,
        http=Protocol,
        ws="none",
        lifespan="on",
        log_level="warning",
        access_log=False,  # a caller may put a text in a URL
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    return _Server(config)
