"""The text of a Word file.

Libraries for Word give what a reader sees in the body. A payload hides elsewhere, so all the XML is read.
"""

import io
import re
import zipfile
import zlib
from xml.parsers import expat

from dokima.core.errors import DokimaError
from dokima.documents.limits import SizeBudget, whole_text

_XML_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*(?:<|\Z)")
_SNIFFED_BYTES = 64
_FEWEST_LETTERS = 6
_MAX_PARTS, _MAX_DEPTH = 10_000, 1000
_SPACES = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Tracked deletions and field codes stand amid the words of a paragraph, but are no part of its sentences.
_RUNS = ("t", "delText", "instrText", "delInstrText")
_PROSE_ATTRIBUTES = {"descr", "title", "alt", "tooltip", "instr", "string", "displayText"}
_PROSE_VALUES = {"docVar", "alias", "tblCaption", "tblDescription", "default", "helpText", "statusText"}
_NOT_WORD = "This is a zip archive, but no Word file. Unpack it, or extract its text as UTF-8."


def word_text(data: bytes) -> str:
    body: list[str] = []
    asides: list[str] = []
    budget = SizeBudget()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "[Content_Types].xml" not in archive.namelist():
                raise DokimaError(_NOT_WORD)
            if len(archive.infolist()) > _MAX_PARTS:
                raise DokimaError(f"This is over the limit of {_MAX_PARTS:,} parts. Scan it in parts.")
            members = [member for member in archive.infolist() if _is_xml(archive, member)]
            for member in members:  # zipfile gives no more than a member declares
                budget.unpack(member.file_size)
            for member in members:
                part = _Part(budget)
                with archive.open(member) as xml:
                    part.parser.Parse(xml.read(member.file_size), True)
                if part.is_main:
                    body.append("\n".join(part.paragraphs))
                else:
                    asides.append("\n".join(part.paragraphs))
                asides += part.asides
    except (
        zipfile.BadZipFile,
        zlib.error,
        expat.ExpatError,
        EOFError,
        ValueError,
        LookupError,
        RuntimeError,
    ):
        raise DokimaError("This Word file is damaged. Open it, and save it again.") from None
    if not body:
        raise DokimaError(_NOT_WORD)
    return whole_text(body, asides)


def _is_xml(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """By its content, since a part may have any name."""
    if member.flag_bits & 1:
        raise DokimaError("This is encrypted. Save it with no password.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack unbounded
        raise DokimaError(_NOT_WORD)
    with archive.open(member) as file:
        start = file.read(_SNIFFED_BYTES)
    is_picture = member.filename.lower().endswith(".svg")
    return bool(start and _XML_START.match(start)) and not is_picture


class _Part:
    """Formatting is ignored, so hidden, white and tiny text is read like any other."""

    def __init__(self, budget: SizeBudget) -> None:
        self.paragraphs: list[str] = []
        self.asides: list[str] = []
        self.is_main = False
        self._budget = budget
        self._open: list[str] = []
        self._runs: list[dict[str, list[str]]] = [{}]  # a text box is a paragraph inside a paragraph
        self._loose: list[str] = []
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.StartDoctypeDeclHandler = self._refuse_entities

    def _refuse_entities(self, *_: object) -> None:
        raise DokimaError(
            "This Word file declares a DTD, which Word never writes. Open it, and save it again."
        )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        space, _, name = tag.rpartition(" ")
        self.is_main |= not self._open and name == "document" and "wordprocessingml" in space
        if name == "altChunk":
            raise DokimaError("This Word file holds a part in another format. Open it, and save it again.")
        if len(self._open) > _MAX_DEPTH:
            raise DokimaError("This Word file is nested too deeply. Open it, and save it again.")
        if name == "p":
            self._runs.append({})
        elif name in _SPACES and self._open[-1:] == ["r"]:
            self._runs[-1].setdefault("t", []).append(self._budget.read(_SPACES[name]))
        self._open.append(name)
        for key, value in attributes.items():
            attribute = key.rpartition(" ")[2]
            if attribute in _PROSE_ATTRIBUTES or (attribute == "val" and name in _PROSE_VALUES):
                self._aside(value)

    def _text(self, text: str) -> None:
        if self._open[-1] in _RUNS and len(self._runs) > 1:
            self._runs[-1].setdefault(self._open[-1], []).append(self._budget.read(text))
        else:
            self._loose.append(text)

    def _end(self, tag: str) -> None:
        self._aside("".join(self._loose))
        self._loose.clear()
        if self._open.pop() == "p":
            runs = self._runs.pop()
            if text := "".join(runs.pop("t", ())):
                self.paragraphs.append(text)
            self.asides += map("".join, runs.values())

    def _aside(self, text: str) -> None:
        """Properties and custom XML are mostly numbers, dates and flags, which order nothing."""
        if sum(map(str.isalpha, text)) >= _FEWEST_LETTERS:
            self.asides.append(self._budget.read(text))
