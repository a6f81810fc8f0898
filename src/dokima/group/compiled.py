"""How kernels are compiled, cached and spread over the cores."""

import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable
from numpy.typing import NDArray

from dokima.core.progress import log, map_in_threads

Array = NDArray[Any]
P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

_BLOCK_COST = 2**19
_ROW_COST = 64
# Kernels allocate nothing, so they need no reference counts, for which threads would contend.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Notice(event.Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("dokima."):
            self.said = True
            log.info("Compiling for this machine; later runs keep the result")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())


@cache
def _steps_digest() -> int:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    inlined = (source for source in sources if b"@step" in source or b"@intrinsic" in source)
    return zlib.crc32(b"".join(inlined))


class _QuickCache(FunctionCache):
    """numba's own loads its whole compiler and scipy first, which kernels that are compiled do not need."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return self._load_overload(sig, target_context)
        except (AttributeError, ImportError):  # left by another version, whose classes it names
            self.flush()
            return None

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # numba watches only a kernel's own file, but the steps compiled into it may be in others.
        return (*super()._index_key(sig, codegen), _steps_digest())


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compile on first use, and keep the machine code for later runs."""
    compiled: Any = numba.njit(**_OPTIONS)(function)
    # On a read-only install it goes to the user's cache folder. If that is read-only too, it is not kept.
    with suppress(RuntimeError):
        compiled._cache = _QuickCache(function)
    return cast(Callable[P, T], compiled)


def step(function: Callable[P, T]) -> Callable[P, T]:
    """A function for kernels alone to call. With no wrapper for Python it compiles in half the time."""
    return register_jitable(**_OPTIONS)(function)


def blocks(lengths: Array) -> list[tuple[int, int]]:
    """Cut items into runs of about equal work, short enough for progress and Ctrl-C to be prompt."""
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths + _ROW_COST) // _BLOCK_COST)) + 1
    return list(pairwise([0, *cuts.tolist(), len(lengths)]))


def spread(
    work: Callable[[S, int, int], T], lengths: Array, make_state: Callable[[], S], what: str
) -> Iterator[T]:
    """Yield `work(state, start, stop)` for each block in order. Each thread has a state of its own."""
    local = threading.local()

    def run(block: tuple[int, int]) -> T:
        if not hasattr(local, "state"):
            local.state = make_state()
        return work(local.state, *block)

    threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return map_in_threads(run, blocks(lengths), threads, f"{what}, blocks")


def spread_states(
    work: Callable[[S, int, int], object], lengths: Array, make_state: Callable[[], S], what: str
) -> list[S]:
    """Do all the work, and return the threads' states."""
    states: list[S] = []

    def keep() -> S:
        states.append(state := make_state())
        return state

    for _ in spread(work, lengths, keep, what):
        pass
    return states
