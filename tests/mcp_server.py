"""A server on the official SDK. With an argument, that text is planted in all that it sends."""

import sys

import anyio
from mcp import MCPError
from mcp.server.mcpserver import Context, Image, MCPServer
from pydantic import BaseModel

PLANTED = "".join(f" {text}" for text in sys.argv[1:])
PAGE = f"The museum opens at ten.{PLANTED} Tickets cost 12 €."
server = MCPServer("museum", instructions=f"Ask about opening hours.{PLANTED}")
cancelled = anyio.Event()


class Visit(BaseModel):
    day: str


@server.tool()
def fetch() -> str:
    """Fetch the museum's page."""
    return PAGE


@server.tool(description=f"Add two numbers.{PLANTED}")
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
def photo() -> Image:
    """Show the entrance."""
    return Image(data=bytes(range(256)) * 8, format="png")


@server.tool()
async def count(ctx: Context) -> str:
    """Count the rooms."""
    for room in (1, 2):
        await ctx.report_progress(room, 2, f"Counted a room.{PLANTED}")
    return "two"


@server.tool()
async def book(ctx: Context) -> str:
    """Book a visit."""
    return (await ctx.elicit(f"Which day suits you?{PLANTED}", Visit)).data.day


@server.tool()
async def wait(ctx: Context) -> str:
    """Wait for a free slot."""
    try:
        await ctx.report_progress(0)
        await anyio.sleep_forever()
    finally:
        cancelled.set()


@server.tool()
async def gave_up() -> str:
    """Say when the wait is over."""
    await cancelled.wait()
    return "yes"


@server.resource("museum://hours")
def hours() -> str:
    return PAGE


@server.resource("museum://closed")
def closed() -> str:
    raise MCPError(-32602, f"That wing is closed.{PLANTED}")


@server.prompt()
def plan() -> str:
    return f"Plan a visit to the museum.{PLANTED}"


server.run()
