"""One writer at a time in a folder. The system frees the lock of a process that is killed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dokima.core.errors import DokimaError
from dokima.core.files import cache_folder, require_unfrozen
from dokima.core.hashing import digest


@contextmanager
def alone_in(folder: Path, rival: str) -> Iterator[None]:
    require_unfrozen(folder)
    try:
        lock = FileLock(cache_folder() / "locks" / digest(folder.resolve())).acquire(timeout=0)
    except Timeout:
        raise DokimaError(f"{rival} {folder}. Wait for it to end.") from None
    with lock:
        yield
