"""Progress of long work. It goes to the `dokima` logger, which the command line shows on standard error."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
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


def map_in_threads(work: Callable[[T], R], items: Sequence[T], threads: int, what: str) -> Iterator[R]:
    """The results in order, with progress. An error or Ctrl-C drops the work that has not begun."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield from track(pool.map(work, items), what, len(items))
    finally:
        pool.shutdown(cancel_futures=True)
