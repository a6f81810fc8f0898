"""Finding personal data and secrets. Reserved domains and number ranges are not personal."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dokima.text.credentials import find_credentials
from dokima.text.personal_numbers import MARKS, find_numbers


class Personal(NamedTuple):
    kind: str
    """`address`, `secret`, or a `NumberKind`. Scrubbing adds the kinds that a source varies."""
    start: int
    end: int


# Latin letters only: in scripts written without spaces, the words around an address would join it.
_LATIN = "a-z0-9À-ÖØ-öø-ɏ"
_LONGEST_NAME = 64
_AT = re.compile(r"@|%40|&#64;|\[at\]|\(at\)")
_NAME = re.compile(rf"(?<![{_LATIN}_.+%-])[{_LATIN}_.+%-]{{1,{_LONGEST_NAME}}}\Z", re.I | re.A)
_DOMAIN = re.compile(
    rf"(?:[{_LATIN}][{_LATIN}_-]{{0,62}}(?:\.| ?[\[(]dot[\])] ?)){{1,6}}([a-z]{{2,24}})", re.I | re.A
)
_RESERVED_DOMAIN = re.compile(r"(?:^|\.)(?:example\.(?:com|org|net)|example|test|invalid|localhost)$", re.I)
_URL_USER = re.compile(r"://[^\s/@:?]{0,64}:[^\s/]{0,128}\Z")

_ESCAPE = re.compile(r"""\\(?:u[0-9a-fA-F]{4}|[nrt"'\\])|\x1b\[[\d;]{0,20}m""")
_UNUSUAL = re.compile(
    "[\u00a0\u2009\u202f\u2010-\u2013\u2212\u0660-\u0669\u06f0-\u06f9\u0966-\u096f（）＋－０-９＠]"
)


def _unescaped(escape: re.Match[str]) -> str:
    written = escape[0]
    if written[1] == "u":
        is_latin_letter = 0xC0 <= int(written[2:], 16) <= 0x24F
        return ("x" if is_latin_letter else "\n") * len(written)
    return written[1] * 2 if written[1] in "\"'" else "\n" * len(written)


def _usual(character: re.Match[str]) -> str:
    if character[0].isdigit():
        return str(unicodedata.digit(character[0]))
    folded = unicodedata.normalize("NFKC", character[0])
    return folded if folded.isascii() else "-"


def _plain(text: str) -> str:
    """The same length, with ASCII digits and dashes, and no escape that a replacement could cut in two."""
    return _ESCAPE.sub(_unescaped, text if text.isascii() else _UNUSUAL.sub(_usual, text))


def _addresses(text: str) -> Iterator[Personal]:
    for at in _AT.finditer(text):
        left, right = at.span()
        if at[0][0] in "[(":
            left, right = left - text.endswith(" ", 0, left), right + text.startswith(" ", right)
        domain = _DOMAIN.match(text, right)
        if not domain or _RESERVED_DOMAIN.search(domain[0]) or domain[1] in MARKS["addresses"]["not_domains"]:
            continue
        if text.startswith("()", domain.end()):  # a product of matrices: a@b.transpose()
            continue
        name = _NAME.search(text, max(left - _LONGEST_NAME, 0), left)
        if name and name[0] != "git" and name[0].strip("+-."):  # "+@app.route" is a line of a diff
            yield Personal("address", name.start(), domain.end())


def find_personal(text: str) -> list[Personal]:
    """In order and without overlaps."""
    plain = _plain(text)
    secrets = [Personal("secret", *span) for span in find_credentials(plain)]
    # In scheme://user:password@host, the password and the host are no address.
    addresses = [a for a in _addresses(plain) if not _follows_url_user(plain, a.start)]
    numbers = [Personal(*number) for number in find_numbers(plain)]
    return without_overlaps([*secrets, *addresses, *numbers])


def without_overlaps(candidates: Iterable[Personal]) -> list[Personal]:
    """In order. Of two that overlap, the earlier covers both."""
    found: list[Personal] = []
    for item in sorted(candidates, key=lambda item: (item.start, -item.end)):
        if not found or item.start >= found[-1].end:
            found.append(item)
        elif item.end > found[-1].end:  # no tail of the second may stay behind
            found[-1] = found[-1]._replace(end=item.end)
    return found


def _follows_url_user(text: str, start: int) -> bool:
    return bool(_URL_USER.search(text, max(start - 200, 0), start))
