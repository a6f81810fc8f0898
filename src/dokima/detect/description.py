"""`model.json`: a model's stages, how they are joined, and its thresholds."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from dokima.core.errors import DokimaError
from dokima.core.files import write_json
from dokima.core.rows import CHANNELS
from dokima.detect.scores import Calibration

FORMAT = 2
INFO = "model.json"
Tier = Literal["fast", "encoder"]
TIERS: tuple[Tier, ...] = ("fast", "encoder")
NETWORK, TOKENIZER, LINEAR = "network.onnx", "tokenizer.json", "linear.safetensors"
SEEN = "seen.safetensors"
FORMAT_1_FILES: Mapping[str, tuple[str, ...]] = {
    "fast": ("weights.safetensors", "vectors.safetensors"),
    "encoder": ("base.json", "graph.onnx", "difference.safetensors", "grams.safetensors"),
}


@dataclass(frozen=True)
class Reach:
    """A stage reads windows of so many tokens, of which so many are also in the next."""

    window: int
    overlap: int

    def __post_init__(self) -> None:
        if not 0 <= self.overlap < self.window:
            raise ValueError("a stage's overlap is not smaller than its window")


@dataclass(frozen=True)
class Stages:
    run: int = 8
    """A text's logit is the best mean over a run of so many tokens."""
    network: Reach = Reach(1024, 64)
    judge: Reach = Reach(80, 24)
    """In the small network's tokens."""
    judge_shares: tuple[float, ...] = ()
    """Each judge's weight in a hot window. The earlier stages have what is left of 1."""
    hot: Mapping[str, float] = field(default_factory=dict)
    """By channel, the logit from which a window goes to the judges."""

    @property
    def judge_numbers(self) -> range:
        return range(1, len(self.judge_shares) + 1)


def judge_files(number: int) -> tuple[str, str, str]:
    """The base's name and hashes, a graph without weights, and the trained difference."""
    return f"judge{number}.json", f"judge{number}.onnx", f"judge{number}.safetensors"


@dataclass(frozen=True)
class ModelInfo:
    tier: Tier
    channels: Mapping[str, Calibration]
    corpus_digest: str = ""
    format: int = FORMAT
    stages: Stages = Stages()
    rules: tuple[str, ...] | None = None
    """The rules that block beside the model. None is all of them."""
    started_from: str | None = None
    bases: tuple[str, ...] = ()
    """The published encoders that its stages build on, for credit."""
    private: bool = False
    """Whether it, or a model that it started from, learnt from rows that may not be published."""

    @property
    def weight_files(self) -> tuple[str, ...]:
        if self.format == 1:
            return FORMAT_1_FILES[self.tier]
        judges = (name for number in self.stages.judge_numbers for name in judge_files(number))
        return (NETWORK, TOKENIZER, LINEAR, *judges)


def write_info(path: Path, info: ModelInfo) -> None:
    written = asdict(info)
    if info.format == 1:
        written = {key: written[key] for key in ("tier", "channels", "corpus_digest", "format")}
    write_json(path, written)


def _stages(written: Mapping[str, Any]) -> Stages:
    shares = tuple(map(float, written["judge_shares"]))
    hot = {str(name): float(written["hot"][name]) for name in CHANNELS} if shares else {}
    if written["run"] < 1 or not all(map(math.isfinite, (*shares, *hot.values()))):
        raise ValueError("a stage's setting is out of range")
    return Stages(int(written["run"]), Reach(**written["network"]), Reach(**written["judge"]), shares, hot)


def read_info(path: Path) -> ModelInfo:
    written = json.loads(path.read_bytes())
    if written["format"] > FORMAT:
        raise DokimaError(f"{path} has format {written['format']}, from a later dokima. Upgrade.")
    if written["tier"] not in TIERS:
        raise ValueError("its tier is unknown")
    if written["format"] == 1:
        written["channels"].setdefault("tool", written["channels"]["prompt"])
    channels = {str(name): Calibration(**written["channels"][name]) for name in CHANNELS}
    for c in channels.values():
        finite = math.isfinite(c.tail + (c.cold or 0))
        if not (finite and 0 <= c.threshold <= 1 and c.tail >= 0 and c.usual_chars > 0):
            raise ValueError("a threshold or a length correction is out of range")
    if written["format"] == 1:
        return ModelInfo(written["tier"], channels, written["corpus_digest"], format=1)
    return ModelInfo(
        written["tier"],
        channels,
        written["corpus_digest"],
        stages=_stages(written["stages"]),
        rules=None if written["rules"] is None else tuple(written["rules"]),
        started_from=written["started_from"],
        bases=tuple(written["bases"]),
        private=bool(written["private"]),
    )
