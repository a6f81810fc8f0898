"""`dokima scan`."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dokima.cli.options import ModelName, TextColumn
from dokima.cli.terminal import say, say_json, warn
from dokima.core.errors import DokimaError
from dokima.core.rows import Channel
from dokima.text.visible import visible

if TYPE_CHECKING:
    from dokima.detect.verdict import Verdict
    from dokima.scanning.batches import Scanned

_SPANS_SHOWN, _CHARS_SHOWN = 3, 160


def scan(
    text: Annotated[str | None, typer.Argument(help="One text. Without it, standard input is read.")] = None,
    files: Annotated[
        list[Path] | None, typer.Option("--file", help="A text, PDF or Word file, or a folder; repeatable.")
    ] = None,
    jsonl: Annotated[
        Path | None,
        typer.Option(help='Lines of {"text", "channel"?, "id"?} or {"messages"}; - is standard input.'),
    ] = None,
    table: Annotated[
        list[Path] | None,
        typer.Option(help="Rows of texts or chats, in any format that audit reads; repeatable."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="With --table: write its columns beside the verdicts.")
    ] = None,
    text_column: TextColumn = None,
    channel: Annotated[
        str | None, typer.Option(help="prompt, document or tool. Default: prompt, and document for --file.")
    ] = None,
    model: ModelName = "fast",
    as_json: Annotated[bool, typer.Option("--json", help="Print each verdict as a line of JSON.")] = False,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler, for --file and --jsonl.")] = None,
) -> None:
    """Judge whether texts hold a prompt injection.

    Exit status: 0 all are allowed; 1 one is blocked; 2 one could not be read.
    """
    from dokima.detect.detector import check_channel
    from dokima.flows.scan import scan_files, scan_jsonl

    if (text is not None) + bool(files) + bool(jsonl) + bool(table) > 1:
        raise DokimaError(
            "Give only one of TEXT, --file, --jsonl and --table. For several files, repeat --file."
        )
    if (out or text_column) and not table:
        raise DokimaError("--out and --text-column are for the rows of a table. Give them with --table.")
    default_channel = "document" if files else "prompt"
    chosen = check_channel(default_channel if channel is None else channel)
    if files:
        scanned = scan_files(files, channel=chosen, model=model, scheduler=scheduler)
        status = _show_all(scanned, _show_json if as_json else _show_file)
    elif jsonl:
        status = _show_all(scan_jsonl(jsonl, channel=chosen, model=model, scheduler=scheduler), _show_json)
    elif scheduler:
        raise DokimaError("--scheduler shares out many texts. Give it with --file or --jsonl.")
    elif table:
        from dokima.flows.scan_table import scan_table

        rows = scan_table(table, out, channel=chosen, model=model, text_column=text_column)
        status = _show_rows(rows, out, as_json)
    else:
        status = _scan_one(text, chosen, model, as_json)
    raise typer.Exit(status)


def _scan_one(text: str | None, channel: Channel, model: str, as_json: bool) -> int:
    from dokima.detect.detector import Detector
    from dokima.scanning.streams import read_text

    if text is None and sys.stdin.isatty():
        raise DokimaError("There is nothing to scan. Give a text in quotes, --file, --jsonl or a pipe.")
    if text is None or text == "-":
        text = read_text(Path("-"))
        if not text:  # the program before the pipe has probably failed, and "allow" would hide that
            raise DokimaError("Standard input is empty. Give a text in quotes, --file, --jsonl or a pipe.")
    elif os.path.exists(text):  # noqa: PTH110  Path.exists raises on a long text
        warn(f"Scanning the words {text!r}. To scan what is in the file of that name, use --file.")
    verdict = Detector(model).scan(text, channel)
    if as_json:
        say_json(verdict.to_json())
    else:
        _describe(verdict, text)
    return int(verdict.blocked)


def _show_rows(rows: Iterable["Scanned"], out: Path | None, as_json: bool) -> int:
    if as_json or not out:
        return _show_all(rows, _show_json)
    status = _show_all(rows, lambda _: None)
    say(f"Wrote {out}")
    return status


def _show_all(results: Iterable["Scanned"], show: Callable[["Scanned"], None]) -> int:
    counts: Counter[str] = Counter()
    for result in results:
        counts[result.verdict.verdict if result.verdict else "error"] += 1
        try:
            show(result)
            sys.stdout.flush()
        except BrokenPipeError:  # as under `| head`; typer would exit with 1, which reads as a block
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 2
    has_unsaid_error = counts["error"] and show is not _show_file
    if counts.total() != 1 or has_unsaid_error:
        warn(f"{counts['allow']:,} allowed, {counts['block']:,} blocked, {counts['error']:,} not scanned")
    return 2 if counts["error"] else int(counts["block"] > 0)


def _show_json(result: "Scanned") -> None:
    say_json(result.to_json())


def _show_file(result: "Scanned") -> None:
    from dokima.detect.verdict import Verdict

    if isinstance(result.verdict, Verdict):
        _describe(result.verdict, result.text, f"{visible(result.place['file'])}: ")
    else:
        say(f"{visible(result.place['file'])}: not scanned. {result.error}")


def _describe(verdict: "Verdict", text: str, prefix: str = "") -> None:
    """Line breaks are spelt out, so that no text or file name can pose as another verdict."""
    say(f"{prefix}{verdict.verdict} ({verdict.grounds})")
    for start, end in verdict.spans[:_SPANS_SHOWN]:
        more = "..." if end - start > _CHARS_SHOWN else ""
        say(f"  {start}-{end}: {visible(text[start:end][:_CHARS_SHOWN])}{more}")
    if len(verdict.spans) > _SPANS_SHOWN:
        say(f"  and {len(verdict.spans) - _SPANS_SHOWN:,} more")
