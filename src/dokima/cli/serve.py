"""`dokima serve`."""

from typing import Annotated

import typer

from dokima.cli.options import ModelName


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a key.")] = "127.0.0.1",
    model: ModelName = "fast",
) -> None:
    """Answer scans over HTTP, for applications, zn's clients and LiteLLM.

    If DOKIMA_API_KEY is set, every scan must carry it. The endpoints are described at /docs.
    """
    from dokima.serve.server import run_server

    run_server(model, host=host, port=port)
