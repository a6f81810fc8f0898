"""How uvicorn is set up."""

import time
from types import FrameType

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEAD_BYTES = 2**16
# Longer than the minute for which proxies and load balancers reuse an idle connection.
_KEEP_ALIVE_SECONDS = 75


class _Protocol(HttpToolsProtocol):
    """httptools is uvicorn's quick parser, but it would buffer headers of any length."""

    _outside_body = 0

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
        super().on_message_complete()


class _Server(uvicorn.Server):
    _echoes_until = 0.0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second Ctrl-C drops what is in flight. But a launcher that forwards signals makes two of one."""
        if time.monotonic() > self._echoes_until:
            self._echoes_until = time.monotonic() + 0.5
            super().handle_exit(sig, frame)


def server_for(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        lifespan="on",
        log_level="warning",
        access_log=False,  # a caller may put a text in a URL
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    return _Server(config)
