"""`dokima mcp`."""

from enum import StrEnum
from typing import Annotated

import typer

from dokima.cli.options import ModelName
from dokima.core.errors import require_extra


class OnAttack(StrEnum):
    REDACT = "redact"
    BLOCK = "block"
    LOG = "log"


def mcp(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Starts the MCP server.")],
    model: ModelName = "fast",
    on_attack: Annotated[OnAttack, typer.Option(help="What becomes of an attack.")] = OnAttack.REDACT,
    trust_tool: Annotated[
        list[str] | None, typer.Option(help="A tool whose description is not scanned; repeatable.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=1, help="Seconds that the server may leave a request and a ping unanswered.")
    ] = 60,
) -> None:
    """Stand between an MCP client and a server on stdio, and scan what the server sends.

    Exit status: 0 the client left; 2 the server could not be started, died or hung.
    """
    require_extra("mcp", "mcp")
    from dokima.detect.detector import Detector
    from dokima.proxy.guard import MessageGuard
    from dokima.proxy.relay import run_proxy

    guard = MessageGuard(Detector(model), on_attack.value, trust_tool or ())
    raise typer.Exit(run_proxy(command, guard, timeout))
