"""The error that means "the job could not be done" (exit status 2)."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class DokimaError(Exception):
    """Its message says where, what and what next, and is shown to the user without a traceback."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop, naming the extra to install, if any of these top-level modules is missing."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise DokimaError(
            f"This needs {', '.join(missing)}, from the `{extra}` extra.\n"
            f'In a clone of dokima, run: pip install ".[{extra}]"'
        )


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to end a message with, with its leading space."""
    names = list(known)
    close = get_close_matches(word, names, n=1)
    return f" Did you mean {close[0]!r}?" if close else f" Known: {', '.join(names) or 'none'}."
