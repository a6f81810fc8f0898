"""What every report page shares: the templates, and the one safe way to quote a row.

A page is a template in data/report that extends page.html and calls the macros of parts.html.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dokima.core.files import PACKAGE_DATA
from dokima.core.rows import Row
from dokima.core.spans import spliced
from dokima.core.version import __version__
from dokima.text.personal import find_personal
from dokima.text.visible import visible

# Markers sit at either end of a text, so a long one is shown by both.
_HEAD_CHARS, _TAIL_CHARS = 220, 100


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(version=__version__, **context)


def excerpt(text: str) -> str:
    """A row's text for a page that may be passed around: short, and without personal data or secrets."""
    found = find_personal(text)
    text = spliced(text, [(each.start, each.end) for each in found], [f"[{each.kind}]" for each in found])
    if len(text) > _HEAD_CHARS + _TAIL_CHARS + 20:
        text = f"{text[:_HEAD_CHARS]} […] {text[-_TAIL_CHARS:]}"
    return text.replace("\r\n", "\n").replace("\n", " ↵ ")


def _examples(ids: Sequence[str], quotable: Mapping[str, Row]) -> list[Row]:
    """Two rows of a finding: if it spans labels or splits, one from each side."""
    rows = [quotable[name] for name in ids if name in quotable]
    unlike = [row for row in rows if (row.label, row.split) != (rows[0].label, rows[0].split)]
    return rows[:1] + (unlike or rows[1:])[:1]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(PACKAGE_DATA / "report"),
        autoescape=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"excerpt": excerpt, "examples": _examples, "commas": "{:,}".format}
    return environment
