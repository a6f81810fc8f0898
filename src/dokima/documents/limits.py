"""What keeps a small file from becoming a large job."""

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_TEXT_CHARS

# A million characters take about 10 MiB of Word's XML, or of a PDF's drawing orders.
MAX_UNPACKED_MIB = 64


class SizeBudget:
    """Counts what is unpacked and what is read, and refuses as soon as either is too much."""

    def __init__(self) -> None:
        self._bytes = self._chars = 0

    def unpack(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_UNPACKED_MIB * 2**20:
            raise DokimaError(f"This unpacks to over the limit of {MAX_UNPACKED_MIB} MiB. Scan it in parts.")

    def read(self, text: str) -> str:
        self._chars += len(text)
        if self._chars > MAX_TEXT_CHARS:
            raise DokimaError(
                f"Its text is over the limit of {MAX_TEXT_CHARS:,} characters. Scan it in parts."
            )
        return text


def whole_text(body: list[str], asides: list[str]) -> str:
    """The body, and then what stands beside it, such as comments and properties, once each."""
    if not any(map(str.strip, body)):
        raise DokimaError("This has no text to scan. If its pages are pictures, run OCR on it first.")
    return "\n\n".join(filter(None, map(str.strip, [*body, *dict.fromkeys(asides)])))
