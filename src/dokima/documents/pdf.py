"""The text of a PDF: all that its pages draw, seen or not, and its notes, fields and properties."""

import html
import io
import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pypdf import PdfReader, apply_configuration
from pypdf.errors import LimitReachedError
from pypdf.generic import ByteStringObject, IndirectObject, NameObject, StreamObject

from dokima.core.errors import DokimaError
from dokima.documents.limits import SizeBudget, whole_text
from dokima.messages.attachments import text_of_bytes
from dokima.messages.values import is_token

_MAX_STREAM_BYTES = 16 * 2**20
_MAX_CPU_SECONDS = 120
_PROSE_KEYS = {
    *("/Contents", "/RC", "/Subj", "/T", "/TU", "/V", "/DV", "/Opt", "/Title"),  # notes, fields, bookmarks
    *("/Alt", "/ActualText", "/E", "/Desc", "/UF", "/URI", "/JS"),
}
# When these give up on a stream or a font, they log it and go on without its text.
_LOSSY_LOGGERS = ("pypdf.filters", "pypdf._page", "pypdf._cmap")
_HARMLESS = re.compile(
    "check if output is OK|end marker|broken line|odd-length|fontTools|encoding difference"
)
_XML_VALUE = re.compile(r'>([^<]+)|="([^"<]*)')
_DAMAGED = (
    "This PDF is damaged, or a part of it cannot be decoded. Open it, and save or print it as a new PDF."
)


def pdf_text(data: bytes) -> str:
    limits: dict[str, Any] = {
        f"{codec}_maximum_output_length": _MAX_STREAM_BYTES
        for codec in ("zlib", "lzw", "run_length", "brotli")
    }
    try:
        with apply_configuration(jbig2dec_binary=None, **limits), _losses() as losses:
            return _TextCollector(PdfReader(io.BytesIO(data)), losses).text()
    except DokimaError:
        raise
    except LimitReachedError:
        raise DokimaError(
            "A part of this PDF unpacks to over the limit of 16 MiB, or is too intricate."
        ) from None
    except Exception:  # pypdf raises errors of every kind on a malformed file
        raise DokimaError(_DAMAGED) from None


class _TextCollector:
    def __init__(self, reader: PdfReader, losses: list[str]) -> None:
        self._reader, self._losses, self._budget = reader, losses, SizeBudget()
        self._asides: list[str] = []
        self._deadline = time.thread_time() + _MAX_CPU_SECONDS

    def text(self) -> str:
        if self._reader.is_encrypted:
            raise DokimaError("This PDF is encrypted. Save it with no password and no restrictions.")
        pages = list(self._reader.pages)
        for page in pages:  # first, since a thousand pages may share one large stream
            for stream in _streams(page.get("/Contents")):
                self._budget.unpack(len(stream.get_data()))
        for value in (self._reader.metadata or {}).values():
            self._note(value)
        for fields in _dictionaries(self._reader.trailer):
            self._read_object(fields)
        body = []
        for page in pages:
            self._check()
            body.append(self._budget.read(page.extract_text(visitor_operand_before=self._on_operator)))
        self._check()
        return whole_text(body, self._asides)

    def _read_object(self, fields: Any) -> None:
        self._check()
        for key in sorted(_PROSE_KEYS & fields.keys()):
            self._note(fields[key])
        if isinstance(fields, StreamObject) and fields.get("/Subtype") == "/Form":
            self._budget.unpack(len(fields.get_data()))
        if "/Metadata" in fields and fields.get("/Type") == "/Catalog":
            for xmp in _streams(fields["/Metadata"]):
                self._budget.unpack(len(data := xmp.get_data()))
                self._note(_xml_phrases(text_of_bytes(data, "text/xml")))
        if "/EF" in fields:
            for attached in _streams(fields["/EF"]):
                self._budget.unpack(len(data := attached.get_data()))
                self._note(text_of_bytes(data, ""))
        if "/AP" in fields:  # a note may draw other words than it says it holds
            for drawn in _streams(fields["/AP"]):
                page = self._reader.pages[0]
                self._note(page.extract_xform_text(drawn, visitor_operand_before=self._on_operator))

    def _on_operator(self, operator: bytes, operands: list[Any], *_: object) -> None:
        self._check()
        if operator == b"BDC" and isinstance(operands[-1], dict):  # what a screen reader says instead
            self._read_object(operands[-1])

    def _note(self, value: Any) -> None:
        self._check()
        value = value.get_object() if isinstance(value, IndirectObject) else value
        if isinstance(value, list):
            for each in value:
                self._note(each)
        elif isinstance(value, ByteStringObject):
            self._note(text_of_bytes(bytes(value), ""))
        elif isinstance(value, str) and not isinstance(value, NameObject):
            self._asides.append(self._budget.read(str(value)))

    def _check(self) -> None:
        if time.thread_time() > self._deadline:
            raise DokimaError(
                f"This PDF takes over the limit of {_MAX_CPU_SECONDS} seconds. Scan it in parts."
            )
        if self._losses:
            raise DokimaError(_DAMAGED)


def _xml_phrases(xml: str) -> list[str]:
    """Not parsed, since a program may show these properties to a model however malformed they are."""
    found = (html.unescape(between or quoted).strip() for between, quoted in _XML_VALUE.findall(xml))
    return [text for text in found if not is_token(text)]


def _streams(value: Any) -> list[Any]:
    return [each for each in _dictionaries(value, into_streams=False) if isinstance(each, StreamObject)]


def _dictionaries(root: Any, into_streams: bool = True) -> Iterator[Any]:
    """Every dictionary and stream that can be reached, once."""
    waiting, seen = [root], set()
    while waiting:
        value = waiting.pop()
        value = value.get_object() if isinstance(value, IndirectObject) else value
        if not isinstance(value, dict | list) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list):
            waiting += reversed(value)
            continue
        yield value
        if into_streams or not isinstance(value, StreamObject):
            waiting += reversed(value.values())


@contextmanager
def _losses() -> Iterator[list[str]]:
    """Which of pypdf's modules have given up on something, in this thread."""
    losses: list[str] = []
    thread = threading.get_ident()

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            is_loss = record.name in _LOSSY_LOGGERS and not _HARMLESS.search(str(record.msg))
            if is_loss and record.thread == thread:
                losses.append(record.name)

    logger, listener = logging.getLogger("pypdf"), Listener(logging.WARNING)
    level = logger.level
    logger.addHandler(listener)
    logger.setLevel(logging.WARNING)  # an application may have silenced it
    try:
        yield losses
    finally:
        logger.setLevel(level)
        logger.removeHandler(listener)
