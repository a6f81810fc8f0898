"""The stored table of training windows, which every stage learns from."""

from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dokima.core.files import replacing
from dokima.core.rows import CHANNELS
from dokima.detect.tokens import Indices, Logits, Tokens


class Label(IntEnum):
    """What is known of a window's span. The rest of the window is benign."""

    BENIGN = 0
    ATTACK = 1
    SOMEWHERE = 2
    """Some run of it is the payload, and the rest may be innocent."""
    PERHAPS = 3
    """It is a part of a much longer attack. Most of a jailbreak is an innocent persona."""


class Window(NamedTuple):
    text: str
    start: int
    end: int
    channel: str
    label: int
    weight: float = 1.0
    teacher_logits: bytes = b""
    """float16, for each of the teacher's tokens and each channel."""
    teacher_ends: bytes = b""
    """int32: where each of those tokens ends."""

    def inside(self, tokens: Tokens) -> NDArray[np.bool_]:
        return (tokens.ends > self.start) & (tokens.starts < self.end)

    def taught(self, logits: Logits, ends: Indices) -> "Window":
        stored = logits.astype(np.float16).tobytes(), ends.astype(np.int32).tobytes()
        return self._replace(teacher_logits=stored[0], teacher_ends=stored[1])

    @property
    def teacher(self) -> tuple[Logits, Indices]:
        logits = np.frombuffer(self.teacher_logits, np.float16).reshape(-1, len(CHANNELS))
        return logits.astype(np.float32), np.frombuffer(self.teacher_ends, np.int32).astype(np.int64)


def write_windows(path: Path, windows: Iterable[Window]) -> None:
    columns = dict(zip(Window._fields, map(list, zip(*windows, strict=True)), strict=True))
    with replacing(path) as scratch:
        scratch.touch(0o600)  # it may hold private text
        pq.write_table(pa.table(columns), scratch, compression="zstd")


def read_windows(path: Path) -> list[Window]:
    return list(map(Window, *pq.read_table(path).to_pydict().values()))
