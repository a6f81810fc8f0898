"""The `dokima` command. Each command imports its flow only when it runs, so that all start quickly."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import traceback
from typing import Annotated

import typer

from dokima.cli.audit import audit
from dokima.cli.build import build, init, lock, verify
from dokima.cli.calibrate import calibrate
from dokima.cli.evaluate import evaluate
from dokima.cli.export import export
from dokima.cli.mcp import mcp
from dokima.cli.review import relabel, review
from dokima.cli.scan import scan
from dokima.cli.serve import serve
from dokima.cli.split import split
from dokima.cli.terminal import ProgressHandler, say, warn
from dokima.cli.train import train
from dokima.cli.translate import translate
from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.core.version import __version__

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's own 700 spends a fifth of a run on objects that stay
_SHORTEST_SPIN = "4"

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command()(audit)
app.command()(split)
app.command()(review)
app.command()(relabel)
app.command()(evaluate)
app.command()(build)
app.command()(init)
app.command()(lock)
app.command()(verify)
app.command()(train)
app.command()(export)
app.command()(scan)
app.command()(serve)
app.command(context_settings={"allow_interspersed_args": False})(mcp)
app.command()(calibrate)
app.command()(translate)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"dokima {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Build, audit and split prompt-injection corpora; train, evaluate and serve detectors.

    Exit status: 0 fine; 1 the data, model or text was found wanting; 2 the job could not be done.
    """


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # By default an idle OpenBLAS thread spins for a tenth of a second, on a core that has other work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", _SHORTEST_SPIN)
    atexit.register(gc.freeze)  # or the way out searches every library's objects for garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # such as cp1252, which Windows gives to a pipe
            stream.reconfigure(errors="backslashreplace")
    # By default SIGTERM ends Python on the spot, and scratch files stay behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    log.addHandler(ProgressHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="dokima")
    except DokimaError as error:
        warn(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        warn(f"error: {where}{error.strerror or error}")
        sys.exit(2)
    except RecursionError:
        warn("error: an input is nested too deeply to read. Flatten it.")
        sys.exit(2)
    except Exception:
        # Python's own status for a crash is 1, which here would read as a verdict.
        warn(traceback.format_exc())
        sys.exit(2)
