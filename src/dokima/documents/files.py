"""Which kind of document a file is. Its first bytes say so, whatever its name."""

from dokima.core.errors import DokimaError, require_extra
from dokima.messages.attachments import PDF_START, ZIP_START

MAX_DOCUMENT_BYTES = 256 * 2**20
_OLE_START = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_PDF_LEAD_BYTES = 1024  # readers allow this much before the header


def is_document(start: bytes, name: str) -> bool:
    """A text may mention the PDF header, so one that comes late counts only with a second sign."""
    if start.startswith((PDF_START, ZIP_START, _OLE_START)):
        return True
    return PDF_START in start[:_PDF_LEAD_BYTES] and (name.lower().endswith(".pdf") or b"\nendobj" in start)


def is_other_archive(data: bytes) -> bool:
    """A zip file that is no Word file. It keeps its members' names in the clear."""
    is_sheet_or_slides = (b"xl/workbook" in data or b"ppt/presentation" in data) and b"word/" not in data
    return data.startswith(ZIP_START) and (b"[Content_Types].xml" not in data or is_sheet_or_slides)


def document_text(data: bytes) -> str:
    """All the text that a program could take from it. A file that cannot be read whole is an error."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise DokimaError("This is over the limit of 256 MiB a document. Scan it in parts.")
    if data.startswith(_OLE_START):
        raise DokimaError(
            "This is an encrypted Office file, or one of the format before 2007. "
            "Save it as .docx with no password."
        )
    if data.startswith(ZIP_START):
        from dokima.documents.word import word_text

        return word_text(data)
    require_extra("pdf", "pypdf")
    from dokima.documents.pdf import pdf_text

    return pdf_text(data)
