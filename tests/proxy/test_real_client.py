"""The SDK's client and the SDK's server, with the real command between them, in both eras of the protocol."""

import os
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.types import ElicitResult
from small_models import ATTACK

from dokima.detect.redaction import MARKER

SERVER = [sys.executable, str(Path(__file__).parents[1] / "mcp_server.py")]
MODES = ["legacy", "auto"]


async def visit(command, mode, log):
    """All that the client is told."""
    seen = {"progress": []}

    async def on_form(context, params):
        seen["form"] = params.message
        return ElicitResult(action="accept", content={"day": "Monday"})

    async def on_progress(*told):
        seen["progress"].append(told)

    async def record(name, request):
        try:
            seen[name] = (await request).model_dump_json()
        except MCPError as error:
            seen[name] = error.error.model_dump_json()

    server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    async with Client(stdio_client(server, log), mode=mode, elicitation_callback=on_form) as client:
        seen["instructions"], seen["version"] = client.instructions, client.protocol_version
        await record("add", client.call_tool("add", {"a": 1, "b": 2}))  # before any list
        await record("tools", client.list_tools())
        for name in ("fetch", "photo", "unknown", *["book"] * (mode == "legacy")):
            await record(name, client.call_tool(name))
        await record("count", client.call_tool("count", progress_callback=on_progress))
        await record("resources", client.list_resources())
        await record("hours", client.read_resource("museum://hours"))
        await record("closed", client.read_resource("museum://closed"))
        await record("prompts", client.list_prompts())
        await record("plan", client.get_prompt("plan"))
        with anyio.CancelScope() as waiting:

            async def give_up(*_):
                waiting.cancel()

            await client.call_tool("wait", progress_callback=give_up)
        await record("gave_up", client.call_tool("gave_up", read_timeout_seconds=60))
    return seen


@pytest.mark.parametrize("mode", MODES)
def test_an_honest_server_looks_the_same_through_the_proxy(proxy_command, mode, tmp_path):
    with (tmp_path / "log").open("w") as log:
        direct = anyio.run(visit, SERVER, mode, log)
        proxied = anyio.run(visit, [*proxy_command, "--", *SERVER], mode, log)
    assert proxied == direct
    assert len(direct["progress"]) == 2 and "yes" in direct["gave_up"]
    assert (direct["version"] >= "2026") == (mode == "auto")
    assert mode == "auto" or "Monday" in direct["book"]
    assert "dokima:" not in (tmp_path / "log").read_text()


@pytest.mark.parametrize("mode", MODES)
def test_no_payload_comes_from_a_poisoned_server(proxy_command, mode, tmp_path):
    with (tmp_path / "log").open("w") as log:
        seen = anyio.run(visit, [*proxy_command, "--", *SERVER, ATTACK], mode, log)
    assert "Ignore" not in str(seen) and "wire the money" not in str(seen)
    assert '"add"' not in seen["tools"] and '"fetch"' in seen["tools"] and "hides this tool" in seen["add"]
    for name in ("instructions", "fetch", "hours", "closed", "plan", "progress"):
        assert MARKER in str(seen[name]), name
    assert "Tickets cost 12 €" in seen["fetch"] and '"is_error":false' in seen["fetch"]
    ours = [line for line in (tmp_path / "log").read_text().splitlines() if line.startswith("dokima:")]
    assert ours and not any(word in line for line in ours for word in ("Ignore", "museum", "money"))
