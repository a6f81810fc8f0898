"""ONNX Runtime as dokima runs it: silent, and on no more threads than the process was given."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, starmap
from pathlib import Path
from typing import Any, TypeVar

from dokima.core.batches import batches_of

T = TypeVar("T")
_TURN_CHARS, _TEXT_COST = 3500, 100  # even an empty text takes the time of so many characters


def open_session(graph: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the host program loaded it before dokima
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # texts are spread over the cores instead
    options.log_severity_level = 4  # its errors are raised, and need no printing
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common base
        raise ValueError(f"{graph.name} cannot be run: {error}") from None


@cache
def allowed_threads() -> int:
    """The cores that affinity and a container's quota allow, and at most OMP_NUM_THREADS."""
    from joblib import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores: int = cpu_count()
    return min(cores, int(asked)) if asked.isdecimal() and int(asked) else cores


def over_texts(work: Callable[[str, str], T], texts: Sequence[str], channels: Sequence[str]) -> list[T]:
    """A thread takes several short texts in one turn, since handing each over has a cost."""
    pairs = zip(texts, channels, strict=True)
    turns = list(batches_of(pairs, lambda pair: len(pair[0]) + _TEXT_COST, _TURN_CHARS))
    if len(turns) < 2 or allowed_threads() == 1:
        return list(map(work, texts, channels))
    with ThreadPoolExecutor(allowed_threads()) as pool:
        return list(chain.from_iterable(pool.map(lambda turn: list(starmap(work, turn)), turns)))
