"""Where scans run: in a thread, or in a process of their own. Neither holds up the event loop."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from dokima.core.rows import Channel
from dokima.detect.description import ModelInfo
from dokima.detect.detector import Detector
from dokima.detect.redaction import Redaction, redact_text
from dokima.detect.verdict import Verdict
from dokima.serve.refusals import without_text


class Task(NamedTuple):
    text: str
    channel: Channel
    redact: bool = False


Outcome = Verdict | Redaction


class ScanFailed(Exception):
    """Its message is safe to log."""


def keep_to_one_core() -> None:
    """BLAS's threads spin between small products, on the cores that the other lanes need."""
    threadpool_limits(1, "blas")


def _judge(detector: Detector, tasks: Sequence[Task]) -> list[Outcome]:
    try:
        scans = [task for task in tasks if not task.redact]
        verdicts = iter(detector.scan_many([task.text for task in scans], [task.channel for task in scans]))
        return [
            redact_text(detector.scan_many, task.text, task.channel) if task.redact else next(verdicts)
            for task in tasks
        ]
    except Exception as error:
        raise ScanFailed(without_text(error)) from None


class ThreadWorker:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._pool = ThreadPoolExecutor(1, "dokima-scan")

    async def judge(self, tasks: Sequence[Task]) -> list[Outcome]:
        return await asyncio.wrap_future(self._pool.submit(_judge, self._detector, tasks))

    def close(self) -> None:
        self._pool.shutdown()


class ProcessWorker:
    """A long scan in a thread would hold the interpreter's lock against every short one."""

    def __init__(self, detector: Detector) -> None:
        self._model = (detector.model.folder.resolve(), detector.model.info)
        self._pool = self._start()

    def _start(self) -> ProcessPoolExecutor:
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_server)
        pool.submit(_judge_in_process, *self._model, ())  # loads the model before the first text comes
        return pool

    async def judge(self, tasks: Sequence[Task]) -> list[Outcome]:
        # A process that was killed, for its memory perhaps, is replaced and the scan is tried once more.
        for _ in range(2):
            try:
                return await asyncio.wrap_future(self._pool.submit(_judge_in_process, *self._model, tasks))
            except BrokenProcessPool:
                self._pool.shutdown(wait=False)
                self._pool = self._start()
        raise ScanFailed("The scanning process died twice. It may be short of memory.")

    def close(self) -> None:
        self._pool.shutdown()


def _follow_server() -> None:
    """Live as long as the server: through a signal to the whole group, and no longer if it is killed."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)

    def watch() -> None:
        if server := multiprocessing.parent_process():
            server.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@cache
def _load(folder: Path) -> Detector:
    keep_to_one_core()
    return Detector(folder)


def _judge_in_process(folder: Path, info: ModelInfo, tasks: Sequence[Task]) -> list[Outcome]:
    detector = _load(folder)
    if detector.model.info != info:
        raise ScanFailed(f"The model in {folder} has changed since the server started. Restart the server.")
    return _judge(detector, tasks)
