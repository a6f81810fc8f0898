"""The pipes to both sides, and the watch on a server that may die or hang."""

import asyncio
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import anyio
import anyio.to_thread
from anyio.streams.buffered import BufferedByteReceiveStream

from dokima.core.errors import DokimaError
from dokima.proxy.guard import MessageGuard
from dokima.proxy.process import end_tree, started
from dokima.proxy.session import Session
from dokima.proxy.wire import Message

MAX_LINE_BYTES = 64 * 2**20
_TICK_SECONDS = 0.1
_GRACE_SECONDS = 2.0
_CLOSED = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError)


def run_proxy(command: Sequence[str], guard: MessageGuard, timeout: float) -> int:
    """Relay until the client leaves, and give the exit status. A server's failure is a DokimaError."""

    async def run() -> int:
        async with started(command) as server:
            return await _Relay(server, guard, timeout).run()

    return asyncio.run(run())


class _Relay:
    def __init__(self, server: Any, guard: MessageGuard, timeout: float) -> None:
        self._server, self._timeout = server, timeout
        self._session = Session(guard, self._to_client, self._to_server)
        self._loop = asyncio.get_running_loop()
        self._end: asyncio.Future[int] = self._loop.create_future()
        # Queues, so that a side which does not read cannot stop the watch.
        self._for_server: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._for_client: asyncio.Queue[bytes] = asyncio.Queue()
        self._is_owed = self._is_judging = self._is_pinged = self._client_left = False
        self._silent_seconds = 0.0

    async def run(self) -> int:
        if sys.platform != "win32":
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                self._loop.add_signal_handler(number, self._finish, 128 + number)
        threading.Thread(target=self._read_client, daemon=True).start()
        jobs = (self._read_server, self._write_server, self._write_client, self._watch)
        tasks = [asyncio.create_task(job()) for job in jobs]
        for task in tasks:
            task.add_done_callback(self._on_done)
        try:
            return await self._end
        except DokimaError as error:
            self._session.fail_all(str(error))
            with anyio.move_on_after(_GRACE_SECONDS):
                await self._for_client.join()
            raise
        finally:
            for task in tasks:
                task.cancel()

    def _finish(self, status: int) -> None:
        if not self._end.done():
            self._end.set_result(status)

    def _on_done(self, task: "asyncio.Task[None]") -> None:
        if not task.cancelled() and (error := task.exception()) and not self._end.done():
            self._end.set_exception(error)

    def _to_client(self, message: Message) -> None:
        self._for_client.put_nowait(message.line + b"\n")

    def _to_server(self, message: Message) -> None:
        self._is_owed |= message.method is not None and message.id is not None
        self._for_server.put_nowait(message.line + b"\n")

    def _read_client(self) -> None:
        """In a thread, since standard input may be a file or a Windows pipe, which no event loop takes."""
        with suppress(RuntimeError), open(0, "rb", closefd=False) as lines:  # the loop may have closed
            with suppress(OSError):
                for line in filter(bytes.strip, lines):
                    self._loop.call_soon_threadsafe(self._session.from_client, line.removesuffix(b"\n"))
            self._loop.call_soon_threadsafe(self._for_server.put_nowait, None)

    async def _write_client(self) -> None:
        while True:
            line = await self._for_client.get()
            try:
                await anyio.to_thread.run_sync(_write_out, line, abandon_on_cancel=True)
            except OSError:
                self._finish(0)
            self._for_client.task_done()

    async def _write_server(self) -> None:
        with suppress(*_CLOSED):  # the watch says why
            while True:
                if (line := await self._for_server.get()) is not None:
                    await self._server.stdin.send(line)
                elif self._session.held_calls or not self._for_server.empty():
                    self._loop.call_later(_TICK_SECONDS, self._for_server.put_nowait, None)
                else:
                    self._client_left, self._silent_seconds = True, 0.0
                    await self._server.stdin.aclose()
                    return

    async def _read_server(self) -> None:
        lines = BufferedByteReceiveStream(self._server.stdout)
        try:
            while True:
                if (line := await lines.receive_until(b"\n", MAX_LINE_BYTES)).strip():
                    await self._judge(line)
        except anyio.DelimiterNotFound:
            raise DokimaError("The MCP server sent a message over the limit of 64 MiB.") from None
        except (anyio.IncompleteRead, *_CLOSED):
            with anyio.move_on_after(_GRACE_SECONDS):
                while self._server.returncode is None:
                    await asyncio.sleep(_TICK_SECONDS / 10)
        self._server_ended()

    async def _judge(self, line: bytes) -> None:
        self._is_judging = True
        if await self._session.from_server(line):
            self._is_owed, self._is_pinged, self._silent_seconds = bool(self._session.waiting), False, 0.0
        await self._for_client.join()  # a slow client slows the server, and nothing piles up here
        self._is_judging = False

    def _server_ended(self) -> None:
        status = self._server.returncode
        if self._client_left and not status:
            self._finish(0)
            return
        how = "closed its output" if status is None else f"ended with status {status}"
        if status is not None and status < 0:
            how = f"was ended by signal {-status}"
        raise DokimaError(f"The MCP server {how}. Its own log may say why.")

    async def _watch(self) -> None:
        """A slow tool is no hang: the server may take as long as it likes, if it answers a ping."""
        while self._server.returncode is None:
            await asyncio.sleep(_TICK_SECONDS)
            if self._client_left and not self._is_owed and not self._is_judging:
                self._silent_seconds += _TICK_SECONDS
                if self._silent_seconds >= _GRACE_SECONDS:
                    self._finish(0)
            elif self._is_owed and not self._is_judging and not self._is_waiting_for_client():
                self._count_silence()
        await end_tree(self._server)  # its children may hold its output open
        await asyncio.sleep(_GRACE_SECONDS)
        while self._is_judging:
            await asyncio.sleep(_TICK_SECONDS)
        self._server_ended()

    def _is_waiting_for_client(self) -> bool:
        """A person may be filling in the server's form."""
        return bool(self._session.asked_of_client) and not self._client_left

    def _count_silence(self) -> None:
        self._silent_seconds += _TICK_SECONDS
        if self._silent_seconds >= self._timeout:
            raise DokimaError(
                f"The MCP server has answered nothing for {self._timeout:g} seconds, so it was stopped. "
                "If it is only slow, raise --timeout."
            )
        if self._silent_seconds >= self._timeout / 2 and not self._is_pinged:
            self._is_pinged = True
            self._session.ask("ping", {})  # an error for an answer is a sign of life too


def _write_out(line: bytes) -> None:
    with open(1, "wb", closefd=False) as out:
        out.write(line)
