"""How people name and spell things, for columns and for keys alike. It needs no Arrow, so a scan uses it."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

from dokima.core.errors import DokimaError
from dokima.core.files import package_toml
from dokima.core.rows import CHANNELS, Channel

SPELLINGS = package_toml("audit/columns.toml")
_MISSING = frozenset(SPELLINGS["cells"]["missing"])
_IDLE_DIGITS = re.compile(r"(?<=\d)([.,]0+)?(e\+00?)?$")  # as in 1.0, or numpy's 1.000e+00
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def keyword(value: object) -> str:
    """A label or another such value, without the differences that typing and spreadsheets bring."""
    word = unicodedata.normalize("NFKC", str(value)).casefold().strip().rstrip(".")
    return re.sub(r"(?<=\S)[\s-]+", "_", _IDLE_DIGITS.sub("", word))


def words_of(name: str) -> list[str]:
    """`isPrivate`, `is_private` and `Is private?` have the same words."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", _WORD_START.sub(" ", name)).casefold())


@lru_cache(4096)
def name_key(name: str) -> str:
    """Equal for two spellings of one name. A leading underscore counts: `_id` is a database's own."""
    return "_" * name.startswith("_") + "".join(words_of(name)) or name


@cache
def meanings(section: str) -> dict[str, str]:
    """From each spelling in a section of the data file to what it means."""
    return {word: meaning for meaning, words in SPELLINGS[section].items() for word in (meaning, *words)}


_ROLES = {name_key(name): role for name, role in meanings("columns").items()}


def role_of(name: str) -> str | None:
    return _ROLES.get(name_key(name))


def spelt_like(asked: str, names: Iterable[str]) -> list[str]:
    """The very name if it is there, else its other spellings."""
    alike = [name for name in names if name_key(name) == name_key(asked)]
    return [asked] if asked in alike else alike


@lru_cache(4096)
def candidates(names: tuple[str, ...], role: str) -> tuple[str, ...]:
    """The names that could play this role: those that spell it, else those that are usual for it."""
    exact = tuple(name for name in names if name_key(name) == name_key(role))
    return exact or tuple(name for name in names if role_of(name) == role)


def key_for(names: Iterable[str], role: str) -> str | None:
    """The one key of a record that plays this role, if any does."""
    found = candidates(tuple(names), role)
    if len(found) > 1:
        listed = " and ".join(f'"{name[:40]}"' for name in found[:5])
        raise DokimaError(f'Each of {listed} could be the {role}. Keep one, or name it "{role}".')
    return found[0] if found else None


def is_missing(cell: str) -> bool:
    """Blank, or how R, pandas and databases write a blank. Never asked of a text."""
    return cell.strip().casefold() in _MISSING


def split_name(written: str) -> str:
    """`Validation` is `val`. A name that is not a usual one stays."""
    return meanings("splits").get(keyword(written), keyword(written))


def reference(cell: str) -> str | None:
    """The name of a row or a document. pandas writes 12 as 12.0 in a column with gaps."""
    name = cell.strip()
    if is_missing(name):
        return None
    return name[:-2] if name.endswith(".0") and name[:-2].isdigit() else name


@lru_cache(1024)
def language(cell: str) -> str | None:
    """`pt-BR` is `pt`."""
    return None if is_missing(cell) else keyword(cell).partition("_")[0]


@lru_cache(256)
def channel_of(cell: str, default: Channel = "prompt") -> Channel:
    meant = default if is_missing(cell) else meanings("channels").get(keyword(cell))
    for channel in CHANNELS:
        if channel == meant:
            return channel
    raise DokimaError(
        f'channel "{cell.strip()[:40]}" is not prompt, document or tool. '
        "Correct it, or rename the field if it means something else."
    )


def truth_of(value: object) -> bool | None:
    """None unless it is a usual spelling of true or of false."""
    if not isinstance(value, str | int | float) or len(str(value)) > 20:
        return None
    return _truth(str(value))


@lru_cache(1024)
def _truth(word: str) -> bool | None:
    return {"true": True, "false": False}.get(meanings("truth").get(keyword(word), ""))
