"""Cards: Markdown templates in which every value stays text."""

import re

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dokima.core.files import PACKAGE_DATA

_MARKUP = re.compile(r"[\\`*\[\]<>|&]|(?<![^\W_])_|_(?![^\W_])")


def _escaped(value: object) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    visible = "".join(c if c.isprintable() else " " for c in str(value))
    return _MARKUP.sub(r"\\\g<0>", visible)


def render_card(template: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(PACKAGE_DATA / "templates"),
        undefined=StrictUndefined,
        finalize=_escaped,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(values)
