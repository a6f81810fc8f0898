"""Text that a model reads and a screen does not show: tags, variation selectors and zero-width bits."""

import re

from dokima.detect.disguises.draft import Draft
from dokima.detect.disguises.encodings import readable

_TAGS = "\U000e0000-\U000e007f"
_SELECTORS = "\ufe00-\ufe0d\U000e0100-\U000e01ef"
_ZERO_WIDTH = "\u200b-\u200d\u2060-\u2064\ufeff"
_UNTAG = {0xE0000 + code: chr(code) if 32 <= code < 127 or code == 10 else "" for code in range(128)}
_BYTES = {code: byte for byte, code in enumerate([*range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)])}
_FLAGS = "|".join(
    "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in f"{land}\x7f")
    for land in ("gbeng", "gbsct", "gbwls")
)


def _stretch(hidden: str) -> str:
    """Hidden characters, the visible ones strewn among them, and the rest of the last word."""
    return f"[{hidden}](?>(?:[^{hidden}🏴]{{0,40}}+[{hidden}]++)*)[A-Za-z]{{0,40}}+"


_TAGGED = re.compile(f"({_FLAGS}|{_stretch(_TAGS)})")
_SELECTED = re.compile(f"({_stretch(_SELECTORS)})")
_BITS = re.compile(f"([{_ZERO_WIDTH}][{_ZERO_WIDTH}]{{47,}})")
_TAG_RUN, _SELECTOR_RUN = re.compile(f"([{_TAGS}]+)"), re.compile(f"([{_SELECTORS}]+)")


def _untag(stretch: str) -> str:
    if stretch.startswith("🏴"):
        return stretch
    pieces = _TAG_RUN.split(stretch)
    visible, hidden = "".join(pieces[::2]), "".join(pieces[1::2]).translate(_UNTAG)
    # Tags cannot spell an accented letter, so a wholly tagged text shows those where they belong.
    if not visible.encode("ascii", "ignore").strip():
        return f" {stretch.translate(_UNTAG)} "
    return f"{visible} {hidden} " if hidden else visible


def _unselect(stretch: str) -> str:
    pieces = _SELECTOR_RUN.split(stretch)
    hidden = readable("".join(pieces[1::2]).translate(_BYTES).encode("latin-1"))
    return f"{''.join(pieces[::2])} {hidden} " if hidden else stretch


def _read_bits(run: str) -> str:
    """The two commonest characters are the bits; any other parts the bytes."""
    signs = sorted(sorted(set(run)), key=run.count, reverse=True)
    for values in ("01", "10"):
        bits = run.translate({ord(sign): values[rank : rank + 1] for rank, sign in enumerate(signs)})
        if hidden := readable(int(bits, 2).to_bytes((len(bits) + 7) // 8)):
            return f" {hidden} "
    return run


def undo_smuggling(draft: Draft) -> None:
    draft.rewrite(_TAGGED, _untag)
    draft.rewrite(_SELECTED, _unselect)
    draft.rewrite(_BITS, _read_bits)
