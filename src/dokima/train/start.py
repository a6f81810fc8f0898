"""What a run starts from: the stages of earlier models, and what those learnt from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from dokima.core.errors import DokimaError
from dokima.core.files import file_sha256
from dokima.core.hashing import digest
from dokima.core.progress import log
from dokima.core.rows import Row
from dokima.core.sweep import EncoderTrial, FastTrial
from dokima.detect.description import Stages, judge_files
from dokima.detect.model import Model, load_model
from dokima.detect.seen import Fingerprints, are_among, fingerprints, read_seen
from dokima.measure.scored import groups_of

NOTHING = "none"
_NETWORK_KEYS = ("width", "dilations", "network_rate", "decay", "blur", "vocabulary", "taught_windows")


@dataclass(frozen=True)
class Start:
    name: str | None = None
    """For the card: each model's tier and the digest of its weights, and never a path."""
    files: Mapping[str, Path] = field(default_factory=dict)
    stages: Stages = field(default_factory=Stages)
    seen: Fingerprints = field(default_factory=lambda: read_seen(None))
    private: bool = False
    bases: tuple[str, ...] = ()

    def unseen(self, rows: Sequence[Row]) -> list[Row]:
        """Without the groups of which the starting models learnt any row."""
        learnt = are_among(fingerprints(row.text for row in rows), self.seen)
        groups = groups_of(rows)
        spoilt = set(compress(groups, learnt))
        return [row for row, group in zip(rows, groups, strict=True) if group not in spoilt]

    def judge_bases(self) -> dict[int, Any]:
        """By the judge's number."""
        numbers = self.stages.judge_numbers
        return {number: json.loads(self.files[judge_files(number)[0]].read_bytes()) for number in numbers}

    def judge_settings(self) -> dict[str, Any]:
        """Those of a trial that trains the last judge further."""
        base = self.judge_bases()[len(self.stages.judge_shares)]
        return {"base": base["name"], **{key: base[key] for key in ("revision", "layers", "rank")}}

    def check(self, trial: FastTrial | EncoderTrial) -> None:
        fast = trial.fast if isinstance(trial, EncoderTrial) else trial
        if not fast.steps and not self.files:
            raise DokimaError("With no model to start from, a small network must be trained: set `steps`.")
        unused = [key for key in _NETWORK_KEYS if getattr(fast, key) != getattr(FastTrial(), key)]
        if unused and not fast.steps:
            log.warning(
                "A trial sets %s but no `steps`, so the starting network is kept as it is", ", ".join(unused)
            )
        if fast.steps and fast.taught_windows and not self.stages.judge_shares:
            raise DokimaError("`taught_windows` needs a judge to teach. Start from an encoder model.")


def weights_digest(model: Model) -> str:
    return digest(*(file_sha256(model.files[name]) for name in model.info.weight_files))[:16]


def load_start(names: Sequence[str | Path]) -> Start:
    """Each stage is that of the first model that has it."""
    models = [load_model(name) for name in names if name != NOTHING]
    if not models:
        return Start()
    if old := [model.folder for model in models if model.info.format == 1]:
        raise DokimaError(f"{old[0]} is a model of format 1, which can scan but not be trained further.")
    judged = next((model for model in models if model.info.stages.judge_shares), models[0])
    return Start(
        " and ".join(f"{model.info.tier} {weights_digest(model)}" for model in models),
        {**judged.files, **models[0].files},
        replace(judged.info.stages, network=models[0].info.stages.network),
        np.concatenate([model.seen() for model in models]),
        any(model.info.private for model in models),
        tuple(base for model in models for base in model.info.bases),
    )
