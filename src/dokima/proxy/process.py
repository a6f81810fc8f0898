"""The server's process, which never outlives the proxy, and neither do its children."""

import os
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from typing import Any

import anyio
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.os.win32.utilities import (
    create_windows_process,
    get_windows_executable_command,
    terminate_windows_process_tree,
)

from dokima.core.errors import DokimaError

# The SDK's client kills the proxy 2 seconds after it tells it to end.
_SECONDS_TO_END = 1.0
# Its input ends when the proxy does, even by SIGKILL. On Windows the SDK's job object does the same.
_WATCHDOG = 'read -r line; kill -s KILL -- "-$0"'


@asynccontextmanager
async def started(command: Sequence[str]) -> AsyncIterator[Any]:
    """The server has the proxy's own environment, folder and standard error."""
    try:
        if sys.platform == "win32":
            program = get_windows_executable_command(command[0])
            process = await create_windows_process(program, list(command[1:]), dict(os.environ))
        else:
            process = await anyio.open_process(command, stderr=None, start_new_session=True)
    except OSError as error:
        raise DokimaError(
            f"The MCP server {command[0]!r} cannot be started: {error.strerror}. "
            "After --, give its program and each argument as words of their own."
        ) from None
    with ExitStack() as stack:
        try:
            if sys.platform != "win32":
                watchdog = subprocess.Popen(
                    ["/bin/sh", "-c", _WATCHDOG, str(process.pid)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                stack.enter_context(watchdog)
                stack.callback(watchdog.kill)
            yield process
        finally:
            with anyio.CancelScope(shield=True):
                await end_tree(process)
                with anyio.move_on_after(_SECONDS_TO_END):
                    await process.aclose()


async def end_tree(process: Any) -> None:
    if sys.platform == "win32":
        await terminate_windows_process_tree(process)
    else:
        await terminate_posix_process_tree(process, _SECONDS_TO_END)
