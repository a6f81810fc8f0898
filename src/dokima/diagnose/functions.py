"""A detector that is a Python function."""

import asyncio
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, redirect_stdout, suppress
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from typing import Any

from dokima.core.errors import DokimaError
from dokima.core.rows import Row
from dokima.diagnose.answers import Answer, read_answer
from dokima.diagnose.settings import Settings


def find_function(spec: str) -> Any:
    """`module:name` or `file.py:name`. As under `python file.py`, the modules beside it can be imported."""
    place, _, name = spec.rpartition(":")
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise DokimaError(f"{place}: there is no such file.")
    folder = str(Path(place).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        with redirect_stdout(sys.stderr):
            return _from_file(Path(place), name) if is_file else pkgutil.resolve_name(spec)
    except (Exception, SystemExit) as error:
        raise DokimaError(f"{spec} could not be loaded: {type(error).__name__}: {error}") from error


def ask_function(function: Callable[..., Any], settings: Settings, rows: Sequence[Row]) -> Iterator[Answer]:
    """It is given each text, and the channel too if it has a parameter of that name."""
    takes_channel = False
    with suppress(ValueError):  # built-in functions have no signature
        takes_channel = "channel" in inspect.signature(function).parameters
    # The loop has a thread of its own, as a notebook is already running one in this thread.
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        for row in rows:
            try:
                with redirect_stdout(sys.stderr):  # what it prints must not land among the results
                    value = function(row.text, channel=row.channel) if takes_channel else function(row.text)
                    if inspect.isawaitable(value):
                        value = thread.submit(loop.run_until_complete, value).result()
            except (Exception, SystemExit) as error:
                # Its message is not kept: it may hold a key, or somebody's text.
                frame = traceback.extract_tb(error.__traceback__)[-1]
                where = f"{Path(frame.filename).name}, line {frame.lineno}"
                yield Answer(failure=f"it raised {type(error).__name__} ({where})")
            else:
                yield read_answer(value, settings.attack_classes, row.channel)


def _from_file(path: Path, name: str) -> Any:
    found = spec_from_file_location(f"dokima_detector_{path.stem}", path)
    assert found and found.loader  # true of any .py file
    module = sys.modules[found.name] = module_from_spec(found)
    found.loader.exec_module(module)
    return attrgetter(name)(module)
