"""Bulk scans: read a batch, judge it here or on a Dask cluster, and hand on the results in order."""

import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from dokima.core.errors import DokimaError
from dokima.core.progress import track
from dokima.core.rows import Channel
from dokima.detect.chats import ChatVerdict
from dokima.detect.description import TIERS
from dokima.detect.detector import Detector, check_channel
from dokima.detect.hub import is_hub_name
from dokima.detect.verdict import Verdict
from dokima.scanning.streams import ScanInput, file_batches, line_batches
from dokima.tables.compressed import unpacked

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


def scan_files(
    paths: str | Path | Iterable[str | Path],
    *,
    channel: Channel = "document",
    model: str | Path = "fast",
    scheduler: str | None = None,
) -> Iterator[Scanned]:
    """Judge each file as one text. A folder stands for every file beneath it, in order of name."""
    named = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    for path in named:
        if not path.exists() and str(path) != "-":
            raise DokimaError(f"{path}: there is no such file or folder.")
    nothing = f"{', '.join(map(str, named))}: there is no file to scan."
    batches = _at_least_one(file_batches(named, check_channel(channel)), nothing)
    return _scan((list(map(_unless_empty_pipe, batch)) for batch in batches), model, scheduler)


def _unless_empty_pipe(entry: ScanInput) -> ScanInput:
    """The program before the pipe has probably failed, and "allow" would hide that."""
    if entry.place["file"] == "-" and not (entry.text or entry.error):
        return ScanInput(entry.place, error="Standard input is empty.")
    return entry


def scan_jsonl(
    path: str | Path, *, channel: Channel = "prompt", model: str | Path = "fast", scheduler: str | None = None
) -> Iterator[Scanned]:
    """Judge lines of `{"text", "channel"?, "id"?}` or `{"messages", "tools"?, "id"?}`.

    `channel` is for the texts that name none.
    """
    if not Path(path).exists() and str(path) != "-":
        raise DokimaError(f"{path}: there is no such file.")
    nothing = f"{'Standard input' if str(path) == '-' else path} is empty: there is no line to scan."
    return _scan(_at_least_one(_lines(Path(path), check_channel(channel)), nothing), model, scheduler)


def _lines(path: Path, channel: Channel) -> Iterator[list[ScanInput]]:
    with unpacked(path, str(path)) as plain:
        yield from line_batches(plain, str(path), channel)


def _at_least_one(batches: Iterator[list[ScanInput]], fault: str) -> Iterator[list[ScanInput]]:
    """Where nothing was read, "all are allowed" would be a pass that nothing earned."""
    if (first := next(batches, None)) is None:
        raise DokimaError(fault)
    yield first
    yield from batches


def _scan(batches: Iterable[list[ScanInput]], model: str | Path, scheduler: str | None) -> Iterator[Scanned]:
    judged = _on_cluster(batches, model, scheduler) if scheduler else _here(batches, Detector(model))
    results = (
        Scanned(entry.place, entry.text, None if entry.error else verdict, entry.error)
        for batch, verdicts in judged
        for entry, verdict in zip(batch, verdicts, strict=True)
    )
    return track(results, "Scanned")


def _judge(batch: list[ScanInput], detector: Detector) -> _Verdicts:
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
    return ((batch, _judge(batch, detector)) for batch in batches)


@lru_cache(maxsize=1)
def _workers_detector(model: str | Path, run: str) -> Detector:
    """Loaded once a run, so that a worker never judges by a folder's earlier contents."""
    return Detector(model)


def _judge_on_worker(model: str | Path, run: str, batch: list[ScanInput]) -> _Verdicts:
    return _judge(batch, _workers_detector(model, run))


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
