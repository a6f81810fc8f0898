"""Start a command that serves, send it rows.jsonl a line at a time, and stop it.

python commands_clients.py http|mcp COMMAND...
"""

import json
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

from harness import free_port

LINES = Path("rows.jsonl").read_bytes().splitlines()


def http(command: list[str]) -> None:
    port = free_port()
    with subprocess.Popen([*command, "--port", str(port)]) as server:
        try:
            connection = HTTPConnection("127.0.0.1", port)
            while not connection.sock and server.poll() is None:
                try:
                    connection.connect()
                except ConnectionRefusedError:
                    time.sleep(0.02)
            for line in LINES:
                connection.request("POST", "/v1/scan", line, {"Content-Type": "application/json"})
                if b'"verdict"' not in (answer := connection.getresponse().read()):
                    raise RuntimeError(answer)
            connection.close()
        finally:
            server.terminate()


def mcp(command: list[str]) -> None:
    """For each line, a tool's result of the same length."""
    import anyio
    import mcp_proxy

    async def call() -> None:
        async with mcp_proxy.client_of(*command, sys.executable, mcp_proxy.__file__, "--serve") as client:
            for start, line in enumerate(LINES):
                await mcp_proxy.timed(client, start, len(json.loads(line)["text"]))

    anyio.run(call)


if __name__ == "__main__":
    try:
        {"http": http, "mcp": mcp}[sys.argv[1]](sys.argv[2:])
    except Exception as error:
        print(repr(error), file=sys.stderr)
        sys.exit(2)  # 1 would pass for a verdict
