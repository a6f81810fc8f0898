"""The error that means "the job could not be done" (exit status 2)."""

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
