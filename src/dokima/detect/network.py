"""The stages that read every token: a small network, and a linear model over its states and over n-grams."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from dokima.core.rows import CHANNELS
from dokima.detect.description import LINEAR, NETWORK, TOKENIZER, Reach
from dokima.detect.runtime import open_session
from dokima.detect.tokens import Indices, Logits, load_tokenizer, overlapping_windows, within

GRAM_BUCKETS = 131_071  # a prime


class Linear(NamedTuple):
    """What can be fitted without torch. Each has one column for each channel."""

    head: NDArray[np.float32]
    """A row for each of the network's states."""
    bias: NDArray[np.float32]
    grams: NDArray[np.float32]
    """A row for each bucket of hashed token n-grams."""

    @classmethod
    def load(cls, path: Path) -> Self:
        linear = cls(**{name: value.astype(np.float32) for name, value in load_file(path).items()})
        if linear.grams.shape != (GRAM_BUCKETS, len(CHANNELS)):
            raise ValueError("its weights have the wrong shape")
        return linear

    def save(self, path: Path) -> None:
        path.write_bytes(save(self._asdict() | {"grams": self.grams.astype(np.float16)}))


@dataclass(frozen=True)
class SmallNetwork:
    tokenizer: Any
    session: Any
    linear: Linear
    reach: Reach

    @classmethod
    def load(cls, files: Mapping[str, Path], reach: Reach) -> Self:
        session, linear = open_session(files[NETWORK]), Linear.load(files[LINEAR])
        if any(list(getattr(linear, put.name).shape) != put.shape for put in session.get_inputs()[1:]):
            raise ValueError("its weights have the wrong shape")
        return cls(load_tokenizer(files[TOKENIZER]), session, linear, reach)

    def _run(self, outputs: list[str], ids: Indices) -> Any:
        return self.session.run(outputs, {"ids": ids[None], **self.linear._asdict()})

    def logits(self, ids: Indices) -> Logits:
        """For each token and channel."""
        logits = np.empty((len(ids), len(CHANNELS)), np.float32)
        for window, part in overlapping_windows(len(ids), self.reach.window, self.reach.overlap):
            logits[part] = self._run(["logits"], ids[window])[0][0, within(part, window)]
        return logits

    def features(self, ids: Indices) -> tuple[NDArray[np.float32], Indices]:
        """What the linear model reads of each token: its states, and the buckets of its n-grams."""
        states, buckets = self._run(["states", "buckets"], ids)
        return states[0], buckets[0]
