"""The text in an attached file. Pictures, sound and other binary files have none."""

import base64
import json
import re
from urllib.parse import unquote_to_bytes

_DATA_URL = re.compile(r"data:([^,]{0,200}),", re.IGNORECASE)
# Media types, and Bedrock's names of formats.
_TEXT_TYPE = re.compile(r"^text/|[/+](?:json|xml|(?:x-)?yaml|javascript)\b|^(?:txt|md|csv|html)$")
_MEDIA_TYPE = re.compile("image|audio|video")
_BASE64 = re.compile(r"[\w+/=%\r\n-]*+", re.ASCII)
PDF_START, ZIP_START = b"%PDF-", b"PK\x03\x04"
_MOST_BAD_BYTES = 0.05  # an accent in another encoding; compressed bytes have ten times as many


def marked_encoding(data: bytes) -> str:
    """The encoding that a byte order mark names, or else UTF-8."""
    # Given four bytes it would guess from NULs, and one planted NUL would turn a whole text into nonsense.
    return json.detect_encoding(data[:3].ljust(3))


def text_of_bytes(data: bytes, media_type: str) -> str:
    """Empty if it is not text. A file that is said to be text is read whatever bad bytes it has."""
    encoding = marked_encoding(data)
    if _TEXT_TYPE.search(media_type):
        return data.decode(encoding, "replace")
    if _MEDIA_TYPE.match(media_type) or data.startswith((PDF_START, ZIP_START)):
        return ""
    text = data.decode(encoding, "replace")
    return text if text.count("\ufffd") <= _MOST_BAD_BYTES * len(text) else ""


def attached_text(value: object, media_type: str) -> str | None:
    """The text in bytes, base64 or a data URL, which may be empty. None if the value is none of those."""
    if isinstance(value, bytes):
        return text_of_bytes(value, media_type)
    if not isinstance(value, str):
        return None
    if url := _DATA_URL.match(value):
        if _MEDIA_TYPE.match(url[1]) and not _BASE64.fullmatch(value, url.end()):
            return None  # it only poses as a picture, or is a drawing written out
        header, body = url[1].lower(), unquote_to_bytes(value[url.end() :].encode(errors="replace"))
        data = _from_base64(body) if header.endswith(";base64") else body
        media_type = header.partition(";")[0] or media_type
    else:
        data = _from_base64(value.encode(errors="replace"))
    return None if data is None else text_of_bytes(data, media_type)


def _from_base64(encoded: bytes) -> bytes | None:
    digits = encoded.translate(None, b"\r\n").rstrip(b"=")
    try:
        return base64.b64decode(digits + b"=" * (-len(digits) % 4), altchars=b"-_", validate=True)
    except ValueError:
        return None
