"""Parameters that some models refuse. A refused request is not billed, so it is sent again without them."""

import re
from collections.abc import Callable, Collection, Sequence

from dokima.core.progress import log
from dokima.corpus.translation.calls import CallFailed, Reply

# Here the name is right and the value is not. Under another name, a server might ignore the limit.
_TOO_LARGE = re.compile(r"too (large|long|many)|exceed|context (length|window|size)|at most", re.IGNORECASE)


class Parameters:
    """Learns from a back end's errors which of the optional parameters it refuses."""

    def __init__(self, *optional: str) -> None:
        self._optional: Sequence[str] = optional
        self._refused: frozenset[str] = frozenset()

    def ask(self, send: Callable[[Collection[str]], Reply]) -> Reply:
        """`send` is given the names to avoid. They are remembered only once a call without them works."""
        avoided = self._refused
        while True:
            try:
                reply = send(avoided)
            except CallFailed as failure:
                said = str(failure)
                named = [name for name in self._optional if name in said.lower() and name not in avoided]
                if not (failure.invalid and named) or _TOO_LARGE.search(said):
                    raise
                avoided |= {named[0]}
            else:
                for name in sorted(avoided - self._refused):
                    log.info("The model does not take `%s`, so it is no longer sent", name)
                self._refused |= avoided
                return reply
