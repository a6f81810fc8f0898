"""Judging batches of texts and chats, here or on a Dask cluster, with the results in order."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from dokima.core.progress import track
from dokima.detect.chats import ChatVerdict
from dokima.detect.description import TIERS
from dokima.detect.detector import Detector
from dokima.detect.hub import is_hub_name
from dokima.detect.verdict import Verdict
from dokima.scanning.streams import ScanInput

_BATCHES_IN_FLIGHT = 128
_Verdicts = list[Verdict | ChatVerdict]


@dataclass(frozen=True)
class Scanned:
    """One file or line. It has a verdict or an error, never both."""

    place: dict[str, Any]
    """The `file`, or the `line` and any `id`."""
    text: str
    """Empty for a chat, whose results hold their own texts."""
    verdict: Verdict | ChatVerdict | None
    error: str | None

    def to_json(self) -> dict[str, Any]:
        return self.place | (self.verdict.to_json() if self.verdict else {"error": self.error})


def scan_batches(
    batches: Iterable[list[ScanInput]], model: str | Path, scheduler: str | None
) -> Iterator[Scanned]:
    judged = _on_cluster(batches, model, scheduler) if scheduler else _here(batches, Detector(model))
    results = (
        Scanned(entry.place, entry.text, None if entry.error else verdict, entry.error)
        for batch, verdicts in judged
        for entry, verdict in zip(batch, verdicts, strict=True)
    )
    return track(results, "Scanned")


def judge(batch: Sequence[ScanInput], detector: Detector) -> _Verdicts:
    pieces = [piece for entry in batch for piece in entry.pieces]
    verdicts = iter(detector.scan_many([piece.text for piece in pieces], [piece.channel for piece in pieces]))
    return [
        next(verdicts)
        if entry.chat is None
        else ChatVerdict.of(entry.chat, islice(verdicts, len(entry.chat)))
        for entry in batch
    ]


def _here(
    batches: Iterable[list[ScanInput]], detector: Detector
) -> Iterator[tuple[list[ScanInput], _Verdicts]]:
    return ((batch, judge(batch, detector)) for batch in batches)


@lru_cache(maxsize=1)
def _workers_detector(model: str | Path, run: str) -> Detector:
    """Loaded once a run, so that a worker never judges by a folder's earlier contents."""
    return Detector(model)


def _judge_on_worker(model: str | Path, run: str, batch: list[ScanInput]) -> _Verdicts:
    return judge(batch, _workers_detector(model, run))


def _on_cluster(
    batches: Iterable[list[ScanInput]], model: str | Path, scheduler: str
) -> Iterator[tuple[list[ScanInput], _Verdicts]]:
    """The text is read here and sent, so the workers need the model but not the files."""
    from dokima.group.distributed import connected

    model = model if model in TIERS or is_hub_name(model) else Path(model).resolve()
    judge, waiting = partial(_judge_on_worker, model, secrets.token_hex(8)), iter(batches)
    with connected(scheduler) as run:
        while sent := list(islice(waiting, _BATCHES_IN_FLIGHT)):
            yield from zip(sent, run(judge, sent), strict=True)
