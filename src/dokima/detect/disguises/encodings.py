"""Encoded text: escapes, base64, base32, and bytes written as numbers. Only readable text is put in."""

import binascii
import html
import re
import string
from itertools import repeat

from dokima.detect.disguises.draft import Draft, byte_classes
from dokima.detect.disguises.words import WORDS

_HEX = "[0-9A-Fa-f]"
_PERCENT = re.compile(f"(%{_HEX}{{2}}(?:%{_HEX}{{2}})*)")
_ENTITY_BODY = f"(?:#[0-9]{{1,7}};?|#[xX]{_HEX}{{1,6}};?|[A-Za-z]{{2,8}};)"
_ENTITIES = re.compile(f"(&{_ENTITY_BODY}(?:&{_ENTITY_BODY})*)")
_ESCAPE_BODY = f"(?:x{_HEX}{{2}}|u{_HEX}{{4}}|U000{_HEX}{{5}}|[0-3][0-7]{{2}}|[nrt](?![a-z]))"
_ESCAPES = re.compile(rf"(\\{_ESCAPE_BODY}(?:\\{_ESCAPE_BODY})*)")

_B64 = "[A-Za-z0-9+/_-]"
_BLOCK = re.compile(rf"({_B64}(?<!{_B64}.){_B64}{{15,}}+(?:(?<={_B64}{{40}})\r?\n{_B64}++(?! \w))*={{0,6}})")
_NUMBER = f"(?:0x)?{_HEX}{{2,8}}+"
_NUMBERS = re.compile(rf"((?<!\w){_NUMBER}(?:[ ,:;\n-]{{1,2}}{_NUMBER}(?!\w)){{7,}})")
_NUMBER_GAP = re.compile(r"[ ,:;\n-]+")
_HEX_BLOCK, _BASE32_BLOCK = re.compile(f"(?:0x)?{_HEX}+"), re.compile("[A-Z2-7]+")
_STANDARD_ALPHABET = str.maketrans("-_", "+/")
_BASE32_DIGITS = str.maketrans(string.ascii_uppercase + "234567", string.digits + string.ascii_lowercase[:22])
_BLOCK_SHAPE = byte_classes({"b": string.ascii_letters + string.digits + "+/_-"}, " ")
_NUMBER_SHAPE = byte_classes({"0": string.digits, "a": "abcdefABCDEFx ,:;\n-"}, ".")
_NUMBERS_AHEAD = re.compile(b"0(?:a{0,5}+0){7}")
_SPEECH = (string.ascii_letters + " \n").encode() + bytes(range(128, 256))
_GARBAGE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd]")
_PROSE = re.compile(rb"[ -~\n]{24,}")


def readable(data: bytes) -> str | None:
    """The bytes as text, if they are text. About 0.4**n of random strings of n bytes are."""
    text = data.decode("utf-8", "replace")
    if len(data) < 4 or _GARBAGE.search(text):
        return None
    return text if len(data) >= 24 or len(data.translate(None, _SPEECH)) <= len(data) / 2 else None


def _in_words(text: str | None) -> str | None:
    """Plain numbers spell letters by chance, so they must spell words."""
    return text if text and sum(len(word) for word in text.lower().split() if word in WORDS) > 4 else None


def _unless_garbage(run: str, text: str) -> str:
    """The end of "50%ab" is not an escape, but one bad byte does not shield the many good ones around it."""
    clean = _GARBAGE.sub("", text)
    return clean if len(clean) > len(text) / 2 else run


def _percent(run: str) -> str:
    return _unless_garbage(run, bytes.fromhex(run.replace("%", "")).decode("utf-8", "replace"))


def _backslashes(run: str) -> str:
    text = run.encode().decode("unicode_escape")
    if "u" in run.lower():  # JSON writes a character beyond U+FFFF as a pair of surrogates
        return _unless_garbage(run, text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return _unless_garbage(run, text.encode("latin-1").decode("utf-8", "replace"))


def _numbers(run: str) -> str:
    numbers = _NUMBER_GAP.split(run)
    for base in (2,) if len(numbers[0]) > 6 else (16, 10):
        try:
            text = readable(bytes(map(int, numbers, repeat(base))))
        except ValueError:
            continue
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
    return " ".join([run, *filter(_in_words, prose)]) if prose else run


def undo_encodings(draft: Draft) -> bool:
    """Take off one layer, and say if there was one."""
    before = len(draft.revisions)
    if "%" in draft.text:
        draft.rewrite(_PERCENT, _percent)
    if "&" in draft.text:
        draft.rewrite(_ENTITIES, html.unescape)
    if "\\" in draft.text:
        draft.rewrite(_ESCAPES, _backslashes)
    if _NUMBERS_AHEAD.search(draft.ascii.translate(_NUMBER_SHAPE)):
        draft.rewrite(_NUMBERS, _numbers)
    if b"b" * 16 in draft.ascii.translate(_BLOCK_SHAPE):
        draft.rewrite(_BLOCK, _block)
    return len(draft.revisions) > before
