"""What `dokima mcp` adds to a tool call: python benchmarks/mcp_proxy.py [--model M] [--calls N]

The SDK's client calls two copies of one SDK server in turn, one directly and one through the proxy.
Every result is a different text, and comes both as text and as structured content, as the SDK sends it.
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

import anyio
from harness import DOKIMA, print_table
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import MCPServer

SIZES = (200, 2000, 20_000)
WARM_UP_CALLS = 20
PROSE = " ".join((Path(__file__).parents[1] / "LICENSE").read_text().split()) * 4


def serve() -> None:
    server = MCPServer("pages", log_level="WARNING")

    @server.tool()
    async def page(start: int, size: int) -> str:
        """Fetch a page."""
        return PROSE[start : start + size]

    server.run()


def client_of(*command: str) -> Client:
    return Client(StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(os.environ)))


async def timed(client: Client, start: int, size: int) -> tuple[float, object]:
    began = time.perf_counter()
    result = await client.call_tool("page", {"start": start, "size": size})
    return 1000 * (time.perf_counter() - began), result


async def compare(model: str, calls: int) -> list[list[object]]:
    server = (sys.executable, __file__, "--serve")
    proxy = (*DOKIMA, "mcp", "--model", model, "--trust-tool", "page", "--", *server)
    rows: list[list[object]] = []
    async with client_of(*server) as direct, client_of(*proxy) as proxied:
        for size in SIZES:
            pairs, changed = [], 0
            for call in range(WARM_UP_CALLS + calls):
                start = call * 7 % (len(PROSE) - size)
                plain_ms, plain = await timed(direct, start, size)
                guarded_ms, guarded = await timed(proxied, start, size)
                if call >= WARM_UP_CALLS:
                    pairs.append((plain_ms, guarded_ms, guarded_ms - plain_ms))
                    changed += guarded != plain
            columns = list(zip(*pairs, strict=True))
            slow = statistics.quantiles(columns[2], n=20)[-1]
            rows.append([size, *map(statistics.median, columns), slow, changed])
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--calls", type=int, default=300)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve()
    else:
        header = [
            "Characters",
            "Direct, ms",
            "Proxied, ms",
            "Added, ms",
            "Added at p95, ms",
            "Results changed",
        ]
        print_table(header, anyio.run(compare, options.model, options.calls))
