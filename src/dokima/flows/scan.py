"""`scan` of files, folders and JSON Lines."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from dokima.core.errors import DokimaError
from dokima.core.rows import Channel
from dokima.detect.detector import check_channel
from dokima.scanning.batches import Scanned, scan_batches
from dokima.scanning.streams import ScanInput, file_batches, line_batches
from dokima.tables.compressed import unpacked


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
    return scan_batches((list(map(_unless_empty_pipe, batch)) for batch in batches), model, scheduler)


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
    return scan_batches(_at_least_one(_lines(Path(path), check_channel(channel)), nothing), model, scheduler)


def _lines(path: Path, channel: Channel) -> Iterator[list[ScanInput]]:
    with unpacked(path, str(path)) as plain:
        yield from line_batches(plain, str(path), channel)


def _at_least_one(batches: Iterator[list[ScanInput]], fault: str) -> Iterator[list[ScanInput]]:
    """Where nothing was read, "all are allowed" would be a pass that nothing earned."""
    if (first := next(batches, None)) is None:
        raise DokimaError(fault)
    yield first
    yield from batches
