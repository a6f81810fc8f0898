"""A call in a second process. A thread would not do: the checks are mostly Python, which runs one at a time.

`multiprocessing` would run the caller's script again, so the process is started from this module.
"""

import gc
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def in_background(call: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start the call, and yield a function that waits for its result. Leaving the block ends the process.

    If the process fails, the call is made here instead, so an error is raised just as it would be anyway.
    """
    if getattr(sys, "frozen", False) or not sys.executable:  # no interpreter to start
        yield call
        return
    with tempfile.TemporaryFile() as request:
        pickle.dump(call, request)
        request.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=request,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))},
        )

    def result() -> T:
        answer, _ = process.communicate()
        found: T = call() if process.returncode else pickle.loads(answer)
        return found

    with process:
        try:
            yield result
        finally:
            process.kill()


def _answer() -> None:
    gc.disable()  # one call, and then the process ends
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as answer:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is no part of the answer
        pickle.dump(pickle.load(sys.stdin.buffer)(), answer)
    os._exit(0)  # the caller is waiting, and nothing needs tidying


if __name__ == "__main__":
    _answer()
