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


@dataclass(frozen=True)
class Scanned:
    """One file, line or row. It has a verdict or an error, never both."""

    place: dict[str, Any]
    """The `file`; the `line` and any `id`; or a row's `id`."""
    text: str
    """Empty for a chat, whose results hold their own texts."""
    verdict: Verdict | ChatVerdict | None
    error: str | None

    @property
    def id(self) -> str | int | None:
        """A row without an id of its own has its position."""
        return self.place.get("id")

    def to_json(self) -> dict[str, Any]:
        return self.place | (self.verdict.to_json() if self.verdict else {"error": self.error})


def scan_batches(
    batches: Iterable[list[ScanInput]], model: str | Path, scheduler: str | None
) -> Iterator[Scanned]:
    if scheduler:
        return track(_on_cluster(batches, model, scheduler), "Scanned")
    detector = Detector(model)
    return track((result for batch in batches for result in scan_inputs(batch, detector)), "Scanned")


def scan_inputs(entries: Sequence[ScanInput], detector: Detector) -> Iterator[Scanned]:
    return map(_result, entries, _verdicts(entries, detector))


def _result(entry: ScanInput, verdict: Verdict | ChatVerdict) -> Scanned:
    return Scanned(entry.place, entry.text, None if entry.error else verdict, entry.error)


def _verdicts(entries: Sequence[ScanInput], detector: Detector) -> Iterator[Verdict | ChatVerdict]:
    found = detector.scan_each((piece.text, piece.channel) for entry in entries for piece in entry.pieces)
    for entry in entries:
        yield (
            next(found) if entry.chat is None else ChatVerdict.of(entry.chat, islice(found, len(entry.chat)))
        )


@lru_cache(maxsize=1)
def _workers_detector(model: str | Path, run: str) -> Detector:
    """Loaded once a run, so that a worker never judges by a folder's earlier contents."""
    return Detector(model)


def _scan_on_worker(model: str | Path, run: str, batch: list[ScanInput]) -> list[Verdict | ChatVerdict]:
    return list(_verdicts(batch, _workers_detector(model, run)))


def _on_cluster(batches: Iterable[list[ScanInput]], model: str | Path, scheduler: str) -> Iterator[Scanned]:
    """The text is read here and sent, so the workers need the model but not the files."""
    from dokima.group.distributed import connected

    model = model if model in TIERS or is_hub_name(model) else Path(model).resolve()
    scan, waiting = partial(_scan_on_worker, model, secrets.token_hex(8)), iter(batches)
    with connected(scheduler) as run:
        while sent := list(islice(waiting, _BATCHES_IN_FLIGHT)):
            for batch, verdicts in zip(sent, run(scan, sent), strict=True):
                yield from map(_result, batch, verdicts)
