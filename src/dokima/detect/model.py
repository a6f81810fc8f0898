"""A model of either tier: its scorer, its correction for length, and its thresholds."""

import json
import math
import shutil
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from dokima.core.errors import DokimaError
from dokima.core.files import PACKAGE_DATA, write_json
from dokima.core.rows import FORMAT_1_CHANNELS, Span

FORMAT = 1
INFO = "model.json"
Tier = Literal["fast", "encoder"]
TIER_FILES: Mapping[str, tuple[str, ...]] = {
    "fast": ("weights.safetensors", "vectors.safetensors"),
    "encoder": ("base.json", "graph.onnx", "difference.safetensors", "grams.safetensors"),
}
_MERGE_GAP = 24  # characters between two spans that are shown as one
_MOST_SQUEEZE = 4  # prose compresses less than this


class Windows(NamedTuple):
    """Overlapping stretches that cover a text, each with its logit."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    logits: NDArray[np.float64]


class Scorer(Protocol):
    def windows(self, texts: Sequence[str], channels: Sequence[str]) -> list[Windows]: ...


class Reading(NamedTuple):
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

    def length(self, windows: Windows, text: str) -> int:
        """Without what is cold or repeated, or cheap padding would hide an attack."""
        fresh = _MOST_SQUEEZE * len(zlib.compress(text.encode("utf-8", "replace"), 4))
        return min(fresh, len(text) - self._cold_chars(windows))

    def _cold_chars(self, windows: Windows) -> int:
        if self.cold is None:
            return 0
        cold = np.flatnonzero(windows.logits < self.cold)
        cold = cold[windows.starts[cold].argsort()]
        starts, ends = windows.starts[cold], np.maximum.accumulate(windows.ends[cold])
        return int((ends - np.maximum(starts, np.append(0, ends[:-1]))).clip(0).sum())

    def penalty(self, chars: int) -> float:
        return self.tail * math.log(max(chars / self.usual_chars, 1))


@dataclass(frozen=True)
class ModelInfo:
    tier: Tier
    channels: Mapping[str, Calibration]
    corpus_digest: str = ""
    format: int = FORMAT


def _scored_as(channel: str) -> str:
    return channel if channel in FORMAT_1_CHANNELS else "prompt"


def _score(logit: float) -> float:
    return 1 / (1 + math.exp(min(-logit, 700)))


def _spans(windows: Windows, least: float) -> tuple[Span, ...]:
    """The best windows that do not overlap, so that a wide one does not blur a tight one."""
    taken = np.zeros(windows.ends.max(), bool)
    passing = np.flatnonzero(windows.logits >= least)
    passing = passing[np.argsort(-windows.logits[passing], kind="stable")]
    chosen = []
    for start, end in zip(windows.starts[passing].tolist(), windows.ends[passing].tolist(), strict=True):
        if not taken[start:end].any():
            taken[start:end] = True
            chosen.append((start, end))
    spans: list[Span] = []
    for start, end in sorted(chosen):
        spans.append((spans.pop()[0] if spans and start - spans[-1][1] <= _MERGE_GAP else start, end))
    return tuple(spans)


def _reading(windows: Windows, calibration: Calibration, text: str) -> Reading:
    if not len(windows.logits):
        return Reading(0.0, ())
    best = float(windows.logits.max())
    if math.isnan(best):
        raise DokimaError("The model is damaged: its score is not a number.")
    long = len(text) > calibration.usual_chars
    penalty = calibration.penalty(calibration.length(windows, text)) if long else 0
    score = _score(best - penalty)
    if score < calibration.threshold:
        return Reading(score, ())
    bar = min(max(calibration.threshold, 1e-12), 1 - 1e-12)
    return Reading(score, _spans(windows, min(best, math.log(bar / (1 - bar)) + penalty)))


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    scorer: Scorer
    folder: Path

    def threshold(self, channel: str) -> float:
        return self.info.channels[_scored_as(channel)].threshold

    def read(self, texts: Sequence[str], channels: Sequence[str]) -> list[Reading]:
        channels = list(map(_scored_as, channels))
        found = zip(texts, channels, self.scorer.windows(texts, channels), strict=True)
        return [_reading(windows, self.info.channels[channel], text) for text, channel, windows in found]

    def with_thresholds(self, thresholds: Mapping[str, float]) -> Self:
        channels = {
            name: replace(calibration, threshold=thresholds.get(name, calibration.threshold))
            for name, calibration in self.info.channels.items()
        }
        return replace(self, info=replace(self.info, channels=channels))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in TIER_FILES[self.info.tier] if folder.resolve() != self.folder.resolve() else ():
            shutil.copyfile(self.folder / name, folder / name)
        write_json(folder / INFO, asdict(self.info))  # last: without it, the folder is not a model


def _read_info(path: Path) -> ModelInfo:
    written = json.loads(path.read_bytes())
    if written["format"] > FORMAT:
        raise DokimaError(f"{path} has format {written['format']}, from a later dokima. Upgrade.")
    channels = {str(name): Calibration(**written["channels"][name]) for name in FORMAT_1_CHANNELS}
    for c in channels.values():
        finite = math.isfinite(c.tail + (c.cold or 0))
        if not (finite and 0 <= c.threshold <= 1 and c.tail >= 0 and c.usual_chars > 0):
            raise ValueError("a threshold or a length correction is out of range")
    return ModelInfo(written["tier"], channels, written["corpus_digest"])


def load_scorer(tier: str, folder: Path) -> Scorer:
    if tier == "encoder":
        from dokima.detect.encoder import load_encoder

        return load_encoder(folder)
    from dokima.detect.fast import load_fast

    return load_fast(folder)


def load_model(model: str | Path) -> Model:
    """`fast` and `encoder` are the shipped models. Anything else is a folder that `train` wrote."""
    folder = PACKAGE_DATA / "models" / str(model) if model in TIER_FILES else Path(model)
    if not (folder / INFO).is_file():
        raise DokimaError(f"{model} is not a model. Name fast, encoder, or a folder with a {INFO}.")
    try:
        info = _read_info(folder / INFO)
        if missing := [name for name in TIER_FILES[info.tier] if not (folder / name).is_file()]:
            raise ValueError(f"{missing[0]} is missing")
        return Model(info, load_scorer(info.tier, folder), folder)
    except (ValueError, KeyError, TypeError, SafetensorError) as error:
        raise DokimaError(f"The model in {folder} is damaged: {error}") from None
