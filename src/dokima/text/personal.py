"""Finding addresses, phone numbers and secrets. Reserved domains and number ranges are not personal."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["address", "phone", "secret"]
STAND_IN_MARK = "EXAMPLE"
"""A secret that holds this is a stand-in, as in vendors' own manuals."""


class Personal(NamedTuple):
    kind: Kind
    start: int
    end: int


# Every repeat is bounded and every match starts at a boundary, so the search is linear.
# Latin letters only: in scripts written without spaces, the words around an address would join it.
_LATIN = "a-z0-9À-ÖØ-öø-ɏ"
_ADDRESS = re.compile(
    rf"(?<![{_LATIN}_.+%-])[{_LATIN}_.+%-]{{1,64}}@(?:[{_LATIN}][{_LATIN}_-]{{0,62}}\.){{1,6}}[a-z]{{2,24}}",
    re.I | re.A,
)
_RESERVED_DOMAIN = re.compile(r"[@.](?:example\.(?:com|org|net)|example|test|invalid|localhost)$", re.I)
_PHONE = re.compile(
    r"""(?=[+(\d])(?<![\w.+/-])(?:
        (?:\+?1[ .-]?)?(?:\([2-9]\d\d\)[ .-]?|[2-9]\d\d[ ./-])\d{3}[ .-]\d{4}   # North America
      | \+[1-9](?:[ .()-]{0,2}\d){8,14}                                       # international
      | 0[1-9](?:[ .]\d\d){4} | \(?0[1-9]\d{1,3}\)?[ -]\d{3,4}[ -]?\d{3,4}      # trunk prefix 0
    )(?![\w]|[.-]\d)""",
    re.X | re.A,
)
# 555-0100 to 555-0199 (North America) and Ofcom's two ranges for drama, digits only.
_RESERVED_PHONE = re.compile(r"55501\d\d$|(?:2079460|7700900)\d{3}$")
_TOKEN = re.compile(
    r"""(?=[Asrgxeh-])(?<![\w-])(?:
        A[KS]IA[A-Z0-9]{16} | AIza[\w-]{35} | sk-(?=[\w-]{0,40}\d)[\w-]{20,200} | [sr]k_live_\w{16,99}
      | gh[pousr]_\w{30,99} | github_pat_\w{30,99} | glpat-[\w-]{20,99} | xox[abprs]-[\w-]{10,99}
      | hf_[A-Za-z0-9]{30,99} | eyJ[\w-]{10,999}\.eyJ[\w-]{10,4000}\.[\w-]{10,999}
      | -----BEGIN[ A-Z]{0,20}PRIVATE\ KEY-----[\w\s+/=\\]{40,8000}(?:-----END[ A-Z]{0,40}-----)?
    )""",
    re.X | re.A,
)
_ASSIGNED = re.compile(
    r"""(?:password|passwd|secret|token|(?:api|access|secret)[_ -]?key)["']?[ ]{0,2}[:=][ ]{0,2}["']?
    (?=[^\s"']{0,40}\d)(?=[^\s"']{0,40}[a-z])([\w+/!@#%^*-]{8,200}={0,2})(?![\w(])""",
    re.X | re.I | re.A,
)
_ASSIGNED_HINTS = ("passw", "secret", "token", "key")


def _candidates(text: str) -> Iterator[Personal]:
    if "@" in text:
        for match in _ADDRESS.finditer(text):
            if not _RESERVED_DOMAIN.search(match[0]):
                yield Personal("address", *match.span())
    for match in _PHONE.finditer(text):
        if not _RESERVED_PHONE.search(re.sub(r"\D", "", match[0])):
            yield Personal("phone", *match.span())
    spans = [match.span() for match in _TOKEN.finditer(text)]
    lowered = text.lower()
    if any(hint in lowered for hint in _ASSIGNED_HINTS):
        spans += [match.span(1) for match in _ASSIGNED.finditer(text)]
    for start, end in spans:
        if STAND_IN_MARK not in text[start:end]:
            yield Personal("secret", start, end)


def find_personal(text: str) -> list[Personal]:
    """In order and without overlaps: of two that overlap, the earlier and then the longer stands."""
    found: list[Personal] = []
    for item in sorted(_candidates(text), key=lambda item: (item.start, -item.end)):
        if not found or item.start >= found[-1].end:
            found.append(item)
    return found
