"""Requests queue by size, so that a short one never waits behind a long one."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple, cast

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_CHAT_CHARS, MAX_CHAT_TEXTS
from dokima.core.progress import log
from dokima.detect.chats import check_lengths
from dokima.detect.detector import Detector
from dokima.detect.redaction import Redaction
from dokima.detect.verdict import Verdict
from dokima.messages.pieces import Piece
from dokima.serve.metrics import Metrics
from dokima.serve.refusals import Refusal, overloaded, without_text
from dokima.serve.verdict_cache import VerdictCache, digest_of
from dokima.serve.workers import Outcome, ProcessWorker, ScanFailed, Task, ThreadWorker


class LaneSettings(NamedTuple):
    name: str
    worker: type[ThreadWorker | ProcessWorker]
    most_chars: float
    """Of one request."""
    room: int
    """Newcomers are turned away when this many wait, or the first has waited `patience` seconds."""
    patience: float


LANES = (
    LaneSettings("short", ThreadWorker, 4_000, room=1024, patience=2),
    LaneSettings("medium", ProcessWorker, 100_000, room=256, patience=10),
    LaneSettings("long", ProcessWorker, math.inf, room=16, patience=30),
)
_TEXT_COST = 50  # in characters: even an empty text takes time
_BATCH_CHARS = 8_000
_REDACTION_SCANS = 3  # the text, its sentences, and what is left


class _Job(NamedTuple):
    tasks: Sequence[Task]
    chars: int
    since: float
    answer: asyncio.Future[list[Outcome] | None]
    """None if the scan failed."""


class _Lane:
    def __init__(self, settings: LaneSettings, detector: Detector) -> None:
        self.settings, self.worker = settings, settings.worker(detector)
        self.waiting: deque[_Job] = deque()
        self._running: asyncio.Task[None] | None = None

    def join(self, tasks: Sequence[Task], chars: int) -> asyncio.Future[list[Outcome] | None]:
        now, waiting = time.monotonic(), self.waiting
        if len(waiting) >= self.settings.room or (
            waiting and now - waiting[0].since > self.settings.patience
        ):
            raise overloaded()
        waiting.append(_Job(tasks, chars, now, asyncio.get_running_loop().create_future()))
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
            outcomes = iter(await self.worker.judge([task for job in jobs for task in job.tasks]))
        except Exception as error:
            if len(jobs) > 1:  # one caller's text must not fail the others
                for job in jobs:
                    await self._answer([job])
                return
            log.error("A scan failed: %s", error if isinstance(error, ScanFailed) else without_text(error))
            outcomes = None
        for job in jobs:
            found = [next(outcomes) for _ in job.tasks] if outcomes else None
            if not job.answer.cancelled():
                job.answer.set_result(found)


class Lanes:
    def __init__(self, detector: Detector, metrics: Metrics) -> None:
        self._detector, self._metrics = detector, metrics
        self._lanes: list[_Lane] = []
        self._verdicts = VerdictCache()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._lanes = [_Lane(settings, self._detector) for settings in LANES]
        for lane in self._lanes:
            self._metrics.waiting.labels(lane.settings.name).set_function(lane.waiting.__len__)
        try:
            yield
        finally:
            for lane in self._lanes:
                lane.worker.close()

    async def scan(self, pieces: Sequence[Piece]) -> list[Verdict]:
        _check_limits(pieces)
        verdicts = await self._scan(pieces)
        self._count(pieces, verdicts)
        return verdicts

    async def scan_chat(self, pieces: Sequence[Piece]) -> list[Verdict]:
        """As `scan`, but a text that was judged lately on the same channel is not scanned again."""
        _check_limits(pieces)
        digests = list(map(digest_of, pieces))
        known = {digest: verdict for digest in digests if (verdict := self._verdicts.recall(digest))}
        new = {digest: piece for digest, piece in zip(digests, pieces, strict=True) if digest not in known}
        for digest, verdict in zip(new, await self._scan(list(new.values())), strict=True):
            self._verdicts.keep(digest, verdict)
            known[digest] = verdict
        verdicts = [known[digest] for digest in digests]
        self._metrics.remembered.inc(len(pieces) - len(new))
        self._count(pieces, verdicts)
        return verdicts

    async def redact(self, piece: Piece) -> Redaction:
        _check_limits([piece])
        [redaction] = cast(list[Redaction], await self._run([Task(piece.text, piece.channel, redact=True)]))
        self._metrics.verdicts[piece.channel, "block" if redaction.removed else "allow"].inc()
        return redaction

    async def _scan(self, pieces: Sequence[Piece]) -> list[Verdict]:
        return cast(list[Verdict], await self._run([Task(piece.text, piece.channel) for piece in pieces]))

    async def _run(self, tasks: Sequence[Task]) -> list[Outcome]:
        if not tasks:
            return []
        chars = sum(
            (len(task.text) + _TEXT_COST) * (_REDACTION_SCANS if task.redact else 1) for task in tasks
        )
        lane = next(lane for lane in self._lanes if chars <= lane.settings.most_chars)
        outcomes = await lane.join(tasks, chars)
        if outcomes is None:
            raise Refusal("internal_error", "The scan failed, and the text was not judged.")
        return outcomes

    def _count(self, pieces: Sequence[Piece], verdicts: Sequence[Verdict]) -> None:
        for piece, verdict in zip(pieces, verdicts, strict=True):
            self._metrics.verdicts[piece.channel, verdict.verdict].inc()


def _check_limits(pieces: Sequence[Piece]) -> None:
    check_count(len(pieces), MAX_CHAT_TEXTS)
    try:
        check_lengths(pieces)
    except DokimaError as error:
        raise Refusal("text_too_long", str(error)) from None
    if sum(len(piece.text) for piece in pieces) > MAX_CHAT_CHARS:
        message = (
            f"The texts together are over the limit of {MAX_CHAT_CHARS:,} characters. Send them in parts."
        )
        raise Refusal("text_too_long", message)


def check_count(texts: int, most: int) -> None:
    if texts > most:
        raise Refusal("too_many_texts", f"The request is over the limit of {most:,} texts. Send it in parts.")
