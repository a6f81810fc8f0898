"""Texts to scan, read from files, folders and JSON Lines in batches of bounded size."""

import codecs
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

from dokima.core.batches import batches_of
from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_TEXT_CHARS
from dokima.core.rows import Channel
from dokima.detect.chats import check_lengths
from dokima.detect.detector import check_text
from dokima.documents.files import MAX_DOCUMENT_BYTES, document_text, is_document
from dokima.messages.attachments import marked_encoding
from dokima.messages.pieces import Piece
from dokima.messages.requests import request_pieces
from dokima.tables.names import channel_of, key_for

_MAX_FILE_BYTES = 4 * MAX_TEXT_CHARS + 4
# JSON may spend 12 characters on one ("\ud83d\ude00"); the rest is for the line's other fields.
_MAX_LINE_CHARS = 16 * MAX_TEXT_CHARS
_BATCH_BYTES, _BATCH_FILES = 2**17, 64
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_UTF8 = "This is not UTF-8 text. Save it, or extract its text, as UTF-8."
_TOO_LONG = f"This is over the limit of {MAX_TEXT_CHARS:,} characters a text. Scan it in parts."


@dataclass(frozen=True)
class ScanInput:
    """A text or a chat, or the reason why none could be read in its place."""

    place: dict[str, Any]
    """As in `Scanned`."""
    text: str = ""
    channel: Channel = "prompt"
    error: str | None = None
    chat: list[Piece] | None = None

    @property
    def pieces(self) -> list[Piece]:
        return [Piece("text", self.text, self.channel)] if self.chat is None else self.chat


def open_input(path: Path) -> BinaryIO:
    """The file, or standard input for "-"."""
    return open(sys.stdin.fileno(), "rb", closefd=False) if str(path) == "-" else path.open("rb")


def read_text(path: Path) -> str:
    with open_input(path) as file:
        data = file.read(_MAX_FILE_BYTES + 1)
        if is_document(data, path.name):
            return check_text(document_text(data + file.read(MAX_DOCUMENT_BYTES)))
    if len(data) > _MAX_FILE_BYTES:
        raise DokimaError(_TOO_LONG)
    try:
        return check_text(data.decode(marked_encoding(data)))
    except UnicodeDecodeError:
        raise DokimaError(_NOT_UTF8) from None


def file_batches(paths: Iterable[Path], channel: Channel) -> Iterator[list[ScanInput]]:
    entries = (entry for path in paths for entry in _entries(path, channel))
    return batches_of(entries, lambda entry: len(entry.text), _BATCH_BYTES, _BATCH_FILES)


def _entries(path: Path, channel: Channel) -> Iterator[ScanInput]:
    """Hidden files are read, since agents take orders from them. Only Git's own store is left out."""
    waiting = [path]
    while waiting:
        next_path = waiting.pop()
        place = {"file": str(next_path)}
        try:
            if next_path.is_dir() and (next_path is path or not next_path.is_symlink()):
                names = sorted(os.listdir(next_path), reverse=True)  # noqa: PTH208  names weigh less than paths
                waiting += (next_path / name for name in names if name != ".git")
            elif next_path is path or next_path.is_file():
                yield ScanInput(place, read_text(next_path), channel)
            else:
                yield ScanInput(place, error="This is not a plain file or folder. Name it itself to scan it.")
        except DokimaError as error:
            yield ScanInput(place, error=str(error))
        except OSError as error:
            yield ScanInput(place, error=f"This cannot be read: {error.strerror}.")


def line_batches(path: Path, where: str, channel: Channel) -> Iterator[list[ScanInput]]:
    """A batch is what has arrived, so a program that sends one line and waits gets its answer."""
    done = 0
    with open_input(path) as file:
        try:
            for lines in _lines(cast(io.BufferedReader, file)):
                numbered = enumerate(lines, done + 1)
                done += len(lines)
                if batch := [_parse(line, number, channel) for number, line in numbered if line.strip()]:
                    yield batch
        except UnicodeDecodeError:
            raise DokimaError(f"{where}, after line {done:,}: {_NOT_UTF8}") from None


def _lines(file: io.BufferedReader) -> Iterator[list[str]]:
    characters = codecs.getincrementaldecoder(marked_encoding(file.peek(3)))("surrogateescape")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    begun = io.StringIO()
    while chunk := file.read1(_BATCH_BYTES):
        first, *others = decoder.decode(chunk).split("\n")
        if begun.tell() <= _MAX_LINE_CHARS:  # past the limit, the rest of a line is passed over
            begun.write(first)
        if others:
            yield [begun.getvalue(), *others[:-1]]
            begun = io.StringIO()
            begun.write(others[-1])
    yield [begun.getvalue() + decoder.decode(b"", final=True)]


def _parse(line: str, number: int, channel: Channel) -> ScanInput:
    place: dict[str, Any] = {"line": number}
    try:
        record = _record(line)
        if (name := _field(record, "id")) is not None:
            place["id"] = name if isinstance(name, str | int) else json.dumps(name)
        named = channel_of(str(_field(record, "channel") or "")[:100], channel)
        if isinstance(record.get("messages"), list | dict):
            return ScanInput(place, chat=_chat(record, named))
        if key_for(record, "text") is None:
            keys = ", ".join(key[:40] for key in list(record)[:10]) or "none"
            raise DokimaError(f'There is no "text", and no list of "messages". The keys are: {keys}.')
        return ScanInput(place, check_text(_field(record, "text")), named)
    except DokimaError as error:
        return ScanInput(place, error=str(error))


def _chat(record: dict[str, Any], channel: Channel) -> list[Piece]:
    pieces = request_pieces(record["messages"], record.get("tools") or [], record.get("system"))
    if record.get("text") is not None:
        pieces.append(Piece("text", check_text(record["text"]), channel))
    check_lengths(pieces)
    return pieces


def _field(record: dict[str, Any], role: str) -> Any:
    filled = [key for key, value in record.items() if value is not None]
    return record[key] if (key := key_for(filled, role)) else None


def _record(line: str) -> dict[str, Any]:
    if len(line) > _MAX_LINE_CHARS:
        raise DokimaError(_TOO_LONG)
    if not line.isascii() and _UNDECODED.search(line):
        raise DokimaError(_NOT_UTF8)
    try:
        record = json.loads(line.removeprefix("\ufeff"))  # files joined with cat keep their byte order marks
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", "too deep or too long a value")
        raise DokimaError(f"This is not valid JSON ({reason}). Give one object on each line.") from None
    if not isinstance(record, dict):
        raise DokimaError('A line must be an object such as {"text": "..."}.')
    return record
