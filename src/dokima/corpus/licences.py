"""Which rows may be published, and what their licences ask."""

import re
from functools import cache

from license_expression import ExpressionError, Licensing

from dokima.core.files import PACKAGE_DATA, package_toml

_TABLE = package_toml("licences.toml")
OBLIGATIONS: dict[str, str] = {**_TABLE["obligations"], **_TABLE["share_alike"]}
NO_OBLIGATION = "None."
_SPELLING = {name.casefold(): name for name in OBLIGATIONS}
_NON_COMMERCIAL = re.compile(r"\bNC\b|non.?commercial", re.I)


@cache
def licence_names(expression: str) -> tuple[str, ...]:
    """The licences in an SPDX expression; none if it is not one."""
    try:
        keys = Licensing().license_keys(expression)
    except (ExpressionError, IndexError):
        return ()
    return tuple(_SPELLING.get(key.casefold(), key) for key in keys)


def reason_to_withhold(expression: str | None, stated: str | None = None) -> str | None:
    """`stated` is a licence that the blueprint gives the terms of, which makes it known."""
    if expression and _NON_COMMERCIAL.search(expression):
        return "non-commercial"
    names = licence_names(expression or "")
    known = {*OBLIGATIONS, *licence_names(stated or "")}
    return None if names and known.issuperset(names) else "licence unknown"


def licence_text(name: str) -> str | None:
    """The full text of a known licence that asks for anything."""
    path = PACKAGE_DATA / "licences" / f"{name}.txt"
    return path.read_text(encoding="utf-8") if name in OBLIGATIONS and path.is_file() else None


@cache
def combined(first: str, second: str) -> str | None:
    """The licence of a row made from two others, or None if theirs do not compose."""
    names = {*licence_names(first), *licence_names(second)}
    if len(names & set(_TABLE["share_alike"])) > 1:
        return None
    return first if first == second else str(Licensing().parse(f"({first}) AND ({second})").simplify())
