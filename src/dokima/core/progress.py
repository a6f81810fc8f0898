"""Progress of long work. It goes to the `dokima` logger, which the command line shows on standard error."""

import logging
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("dokima")
_SECONDS_BETWEEN_LINES = 3


def track(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, saying now and then how many are done."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            log.info("%s: %s%s", what, f"{done:,}", f" of {total:,}" if total else "")
