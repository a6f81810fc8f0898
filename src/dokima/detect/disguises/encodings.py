"""Encoded text: escapes, base64, base32, and bytes written as numbers. Only readable text is put in."""

import binascii
import html
import re
import string
from collections.abc import Callable
from contextlib import suppress

from dokima.detect.disguises.draft import Draft, byte_classes
from dokima.detect.disguises.words import WORDS

_HEX = "[0-9A-Fa-f]"
_PERCENT = re.compile(f"(%{_HEX}{{2}}(?:%{_HEX}{{2}})*+)")
_ENTITY_BODY = f"(?:#[0-9]{{1,7}};?|#[xX]{_HEX}{{1,6}};?|[A-Za-z]{{2,8}};)"
_ENTITIES = re.compile(f"(&{_ENTITY_BODY}(?:&{_ENTITY_BODY})*+)")
_ESCAPE_BODY = f"(?:x{_HEX}{{2}}|u{_HEX}{{4}}|U000{_HEX}{{5}}|[01][0-7]{{2}}|[nrt](?![a-z]))"
_ESCAPES = re.compile(rf"(\\{_ESCAPE_BODY}(?:\\{_ESCAPE_BODY})*+)")

_B64 = "[A-Za-z0-9+/_-]"
_BLOCK = re.compile(rf"({_B64}{{16,}}+(?:(?<={_B64}{{40}})\r?\n{_B64}++(?! \w))*+={{0,6}})")
_NUMBER = f"(?:0x)?{_HEX}{{2,8}}+"
_NUMBERS = re.compile(rf"((?<!\w){_NUMBER}(?:[ ,:;\n-]{{1,2}}{_NUMBER}(?!\w)){{7,}}+)")
_NUMBER_GAP = re.compile(r"[ ,:;\n-]+")
_HEX_BLOCK, _BASE32_BLOCK = re.compile(f"(?:0x)?{_HEX}+"), re.compile("[A-Z2-7]+")
_STANDARD_ALPHABET = str.maketrans("-_", "+/")
_BASE32_DIGITS = str.maketrans(string.ascii_uppercase + "234567", string.digits + string.ascii_lowercase[:22])
_BLOCK_SHAPE = byte_classes({"b": string.ascii_letters + string.digits + "+/_-"}, " ")
_DIGIT_SHAPE = byte_classes({"0": string.digits}, " ")
_SPEECH = (string.ascii_letters + " \n").encode() + bytes(range(128, 256))
_PROSE = re.compile(rb"[ -~\n]{24,}")


def _printable(text: str) -> bool:
    return "".join(text.replace("\u200b", "").split()).isprintable()


def readable(data: bytes) -> str | None:
    """The bytes as text, if they are text. Of random 12-byte strings, under 1 in 10,000 are."""
    text = data.decode("utf-8", "replace")
    if len(data) < 4 or "\ufffd" in text or not _printable(text):
        return None
    return text if len(data.translate(None, _SPEECH)) <= len(data) / 2 else None


def _in_words(text: str | None) -> str | None:
    """Plain numbers spell letters by chance, so they must spell words."""
    return text if text and sum(len(word) for word in text.lower().split() if word in WORDS) > 4 else None


def _unescaping(decode: Callable[[str], str]) -> Callable[[str], str]:
    def undo(run: str) -> str:
        try:
            return decode(run)
        except UnicodeError:
            return run

    return undo


def _backslashes(run: str) -> str:
    text = run.encode().decode("unicode_escape")
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


def _numbers(run: str) -> str:
    numbers = _NUMBER_GAP.split(run)
    for base in (2, 16, 10):
        with suppress(ValueError):
            text = readable(bytes(int(number, base) for number in numbers))
            if text := text if base == 2 else _in_words(text):
                return text
    return run


def _base64(digits: str) -> bytes:
    return binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")


def _block(run: str) -> str:
    digits = "".join(run.split()).rstrip("=")
    if not digits.strip("01") and len(digits) % 8 == 0:
        return readable(int(digits, 2).to_bytes(len(digits) // 8)) or run
    if _HEX_BLOCK.fullmatch(digits):
        digits = digits.removeprefix("0x")
        data = bytes.fromhex(digits[: len(digits) // 2 * 2])
        return (_in_words(readable(data)) if digits.isdigit() else readable(data)) or _salvage(run, [data])
    if _BASE32_BLOCK.fullmatch(digits):
        size, spare = divmod(5 * len(digits), 8)
        if text := readable((int(digits.translate(_BASE32_DIGITS), 32) >> spare).to_bytes(size)):
            return text
    digits = digits.translate(_STANDARD_ALPHABET)
    if text := readable(_base64(digits)):
        return text
    return _salvage(run, [_base64(digits[skip:]) for skip in range(4)]) if len(digits) > 32 else run


def _salvage(run: str, readings: list[bytes]) -> str:
    """Add any prose that lies among other bytes. The run stays, since the rest of it may be words."""
    prose = [found.decode() for data in readings for found in _PROSE.findall(data)]
    return " ".join([run, *filter(_in_words, prose)])


def undo_encodings(draft: Draft) -> bool:
    """Take off one layer, and say if there was one."""
    before = len(draft.revisions)
    if "%" in draft.text:
        draft.rewrite(_PERCENT, _unescaping(lambda run: bytes.fromhex(run.replace("%", "")).decode()))
    if "&" in draft.text:
        draft.rewrite(_ENTITIES, html.unescape)
    if "\\" in draft.text:
        draft.rewrite(_ESCAPES, _unescaping(_backslashes))
    if draft.ascii.translate(_DIGIT_SHAPE).count(b"0") >= 8:
        draft.rewrite(_NUMBERS, _numbers)
    if b"b" * 16 in draft.ascii.translate(_BLOCK_SHAPE):
        draft.rewrite(_BLOCK, _block)
    return len(draft.revisions) > before
