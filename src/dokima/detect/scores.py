"""From the logits of a text's windows to its score and its spans."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dokima.core.errors import DokimaError
from dokima.core.rows import Span
from dokima.core.spans import merged

_MERGE_GAP = 24  # characters between two spans that are shown as one
_ROUNDING = 1e-4  # of a logit
_MOST_SQUEEZE = 4  # prose compresses less than this


class WindowLogits(NamedTuple):
    """Overlapping stretches that cover a text, each with its logit."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    logits: NDArray[np.float64]


class Scorer(Protocol):
    def windows(self, texts: Sequence[str], channels: Sequence[str]) -> list[WindowLogits]: ...


class TextScore(NamedTuple):
    score: float
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class Calibration:
    """A text n times the usual length has n times the chances of one bad window. Benign logits have an
    exponential tail, so taking `tail * ln(n)` off the best window keeps the false-alarm rate level."""

    threshold: float = 0.5
    tail: float = 0.0
    usual_chars: float = 1.0
    cold: float | None = None
    """Text in a window below this logit is no chance of a false alarm, and adds nothing to the length."""

    def length(self, windows: WindowLogits, text: str) -> int:
        """Without what is cold or repeated, or cheap padding would hide an attack."""
        fresh = _MOST_SQUEEZE * len(zlib.compress(text.encode("utf-8", "replace"), 4))
        return min(fresh, len(text) - self._cold_chars(windows))

    def _cold_chars(self, windows: WindowLogits) -> int:
        if self.cold is None:
            return 0
        cold = np.flatnonzero(windows.logits < self.cold)
        cold = cold[windows.starts[cold].argsort()]
        starts, ends = windows.starts[cold], np.maximum.accumulate(windows.ends[cold])
        return int((ends - np.maximum(starts, np.append(0, ends[:-1]))).clip(0).sum())

    def penalty(self, chars: int) -> float:
        return self.tail * math.log(max(chars / self.usual_chars, 1))


def _score(logit: float) -> float:
    return 1 / (1 + math.exp(min(-logit, 700)))


def logit_of(score: float, margin: float = 1e-9) -> float:
    """Scores of 0 and 1 have none, so they are moved inwards by the margin."""
    score = min(max(score, margin), 1 - margin)
    return math.log(score / (1 - score))


def clear_of_rounding(threshold: float) -> float:
    """A little higher: the row that sets a threshold must not cross it where a processor rounds otherwise."""
    return min(threshold + _ROUNDING * min(threshold, 1 - threshold), 1.0)


def _spans(windows: WindowLogits, least: float) -> tuple[Span, ...]:
    """The best windows that do not overlap, so that a wide one does not blur a tight one."""
    taken = np.zeros(windows.ends.max(), bool)
    passing = np.flatnonzero(windows.logits >= least)
    passing = passing[np.argsort(-windows.logits[passing], kind="stable")]
    chosen = []
    for start, end in zip(windows.starts[passing].tolist(), windows.ends[passing].tolist(), strict=True):
        if not taken[start:end].any():
            taken[start:end] = True
            chosen.append((start, end))
    return merged(chosen, _MERGE_GAP)


def score_text(windows: WindowLogits, calibration: Calibration, text: str) -> TextScore:
    if not len(windows.logits):
        return TextScore(0.0, ())
    best = float(windows.logits.max())
    if math.isnan(best):
        raise DokimaError("The model is damaged: its score is not a number.")
    long = len(text) > calibration.usual_chars
    penalty = calibration.penalty(calibration.length(windows, text)) if long else 0
    score = _score(best - penalty)
    if score < calibration.threshold:
        return TextScore(score, ())
    return TextScore(score, _spans(windows, min(best, logit_of(calibration.threshold, 1e-12) + penalty)))
