"""Requests queue by size, so that a short one never waits behind a long one."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from dokima.core.limits import MAX_REQUEST_TEXTS, MAX_TEXT_CHARS
from dokima.core.progress import log
from dokima.detect.detector import Detector
from dokima.detect.verdict import Verdict
from dokima.serve.metrics import Metrics
from dokima.serve.refusals import Refusal, overloaded, without_text
from dokima.serve.workers import Piece, ProcessWorker, ScanFailed, ThreadWorker


class Plan(NamedTuple):
    name: str
    worker: type[ThreadWorker | ProcessWorker]
    most_chars: float
    """Of one request."""
    room: int
    """Newcomers are turned away when this many wait, or the first has waited `patience` seconds."""
    patience: float


PLANS = (
    Plan("short", ThreadWorker, 4_000, room=1024, patience=2),
    Plan("medium", ProcessWorker, 100_000, room=256, patience=10),
    Plan("long", ProcessWorker, math.inf, room=16, patience=30),
)
_TEXT_COST = 50  # in characters: even an empty text takes time
_BATCH_CHARS = 8_000


class _Job(NamedTuple):
    pieces: Sequence[Piece]
    chars: int
    since: float
    answer: asyncio.Future[list[Verdict] | None]
    """None if the scan failed."""


class _Lane:
    def __init__(self, plan: Plan, detector: Detector) -> None:
        self.plan, self.worker = plan, plan.worker(detector)
        self.waiting: deque[_Job] = deque()
        self._running: asyncio.Task[None] | None = None

    def join(self, pieces: Sequence[Piece], chars: int) -> asyncio.Future[list[Verdict] | None]:
        now, waiting = time.monotonic(), self.waiting
        if len(waiting) >= self.plan.room or (waiting and now - waiting[0].since > self.plan.patience):
            raise overloaded()
        waiting.append(_Job(pieces, chars, now, asyncio.get_running_loop().create_future()))
        if not self._running or self._running.done():
            self._running = asyncio.create_task(self._run())
        return waiting[-1].answer

    async def _run(self) -> None:
        """What arrived during one scan shares the next, so a text costs less as the load grows."""
        while self.waiting:
            jobs = [self.waiting.popleft()]
            chars = jobs[0].chars
            while self.waiting and (chars := chars + self.waiting[0].chars) <= _BATCH_CHARS:
                jobs.append(self.waiting.popleft())
            await self._answer(jobs)

    async def _answer(self, jobs: Sequence[_Job]) -> None:
        try:
            verdicts = iter(await self.worker.judge([piece for job in jobs for piece in job.pieces]))
        except Exception as error:
            if len(jobs) > 1:  # one caller's text must not fail the others
                for job in jobs:
                    await self._answer([job])
                return
            log.error("A scan failed: %s", error if isinstance(error, ScanFailed) else without_text(error))
            verdicts = None
        for job in jobs:
            found = [next(verdicts) for _ in job.pieces] if verdicts else None
            if not job.answer.cancelled():
                job.answer.set_result(found)


class Lanes:
    def __init__(self, detector: Detector, metrics: Metrics) -> None:
        self._detector, self._metrics = detector, metrics
        self._lanes: list[_Lane] = []

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._lanes = [_Lane(plan, self._detector) for plan in PLANS]
        for lane in self._lanes:
            self._metrics.waiting.labels(lane.plan.name).set_function(lane.waiting.__len__)
        try:
            yield
        finally:
            for lane in self._lanes:
                lane.worker.close()

    async def scan(self, pieces: Sequence[Piece]) -> list[Verdict]:
        check_count(len(pieces))
        for piece in pieces:
            if len(piece.text) > MAX_TEXT_CHARS:
                message = (
                    f"{piece.path} is over the limit of {MAX_TEXT_CHARS:,} characters. Send it in parts."
                )
                raise Refusal("text_too_long", message)
        chars = sum(len(piece.text) + _TEXT_COST for piece in pieces)
        verdicts = await next(lane for lane in self._lanes if chars <= lane.plan.most_chars).join(
            pieces, chars
        )
        if verdicts is None:
            raise Refusal("internal_error", "The scan failed, and the text was not judged.")
        for piece, verdict in zip(pieces, verdicts, strict=True):
            self._metrics.verdicts[piece.channel, verdict.verdict].inc()
        return verdicts


def check_count(texts: int) -> None:
    if texts > MAX_REQUEST_TEXTS:
        message = f"The request is over the limit of {MAX_REQUEST_TEXTS:,} texts. Send it in parts."
        raise Refusal("too_many_texts", message)
