"""Fitting each trial of the grid, and picking the winner without a look at the test or the sealed rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dokima.core.files import PACKAGE_DATA, file_sha256, write_json
from dokima.core.hashing import digest, fraction
from dokima.core.progress import log
from dokima.core.rows import CHANNELS, Row
from dokima.core.sweep import EncoderTrial, FastTrial
from dokima.detect.description import SEEN, ModelInfo
from dokima.detect.detector import Detector
from dokima.detect.model import Model, open_model
from dokima.detect.rules import CURRENT_RULES
from dokima.detect.scores import Calibration, Scorer
from dokima.detect.seen import fingerprints, write_seen
from dokima.diagnose.guards import detector_guard
from dokima.train.calibration import Remembering, calibrated, with_hot_logits
from dokima.train.examples import Parts
from dokima.train.stages import Material, fit_stages, remove_scratch
from dokima.train.start import Start

_AGREEMENT_ROWS = 2000
_RESULT = "result.json"
_DECIDING_CODE = (
    "train/**/*.py",
    "detect/**/*.py",
    "data/detect/*",
    "corpus/plant.py",
    "corpus/places.py",
    "text/normalise.py",
)


@dataclass(frozen=True)
class Plan:
    """All that a trial depends on, but its own settings."""

    parts: Parts
    start: Start
    corpus_digest: str
    seed: int
    false_alarms: float

    @cached_property
    def material(self) -> Material:
        return Material(self.parts.train, self.parts.validation, self.seed)

    def key(self, settings: FastTrial | EncoderTrial) -> str:
        """Names a trial's folder, so that nothing is resumed which other code, rows or settings made."""
        rows = (digest(*(row.id for row in each)) for each in (self.parts.train, self.parts.choosing))
        fixed = self.start.name, self.corpus_digest, self.seed, self.false_alarms
        return digest(_code_digest(), *rows, *fixed, settings.model_dump_json())[:12]


@dataclass(frozen=True)
class TrialResult:
    folder: Path
    settings: dict[str, Any]
    aurocs: dict[str, float]
    """On the validation rows and on the held-out sources, for each channel."""
    recalls: dict[str, float]
    """On the same rows, at the rate of false alarms that thresholds aim at."""
    agrees: list[bool]
    """For each of a sample of validation rows, whether the export gives the trained model's verdict."""

    @property
    def merit(self) -> float:
        return float(np.mean([*self.aurocs.values(), *self.recalls.values()] or [0]))


@cache
def _code_digest() -> str:
    paths = sorted(path for pattern in _DECIDING_CODE for path in PACKAGE_DATA.parent.glob(pattern))
    return digest(*map(file_sha256, paths))


def _merits(model: Model, parts: Parts, rate: float) -> dict[str, dict[str, float]]:
    aurocs, recalls = {}, {}
    for name, rows in (("validation", parts.validation), ("held-out sources", parts.held_out)):
        scored = detector_guard(Detector(model), f"the detector, on {name}").judge(rows)
        for channel in CHANNELS:
            own = scored.on(channel)
            if own.attacks and own.benign:
                aurocs[f"{name}, {channel}s"] = round(own.auroc().value, 4)
                recalls[f"{name}, {channel}s"] = round(own.recall_at(rate).value, 4)
    return {"aurocs": aurocs, "recalls": recalls}


def _agreement(model: Model, trained: Scorer, rows: Sequence[Row]) -> list[bool]:
    sample = sorted(rows, key=lambda row: fraction("agreement", row.id))[:_AGREEMENT_ROWS]
    exported, original = (
        detector_guard(Detector(each, rules=False), name).judge(sample).blocked
        for name, each in (("the export", model), ("the trained model", replace(model, scorer=trained)))
    )
    return list((exported == original).tolist())


def _bases(settings: FastTrial | EncoderTrial, start: Start) -> tuple[str, ...]:
    fast, judges = (settings.fast, [settings.base]) if isinstance(settings, EncoderTrial) else (settings, [])
    named = (*judges, *(fast.vector_bases if fast.steps else ()), *start.bases)
    return tuple(dict.fromkeys(name for name in named if not Path(name).is_dir()))


def _fit(settings: FastTrial | EncoderTrial, plan: Plan, folder: Path) -> None:
    parts, start = plan.parts, plan.start
    trained = fit_stages(settings, start, plan.material, folder)
    if isinstance(settings, EncoderTrial):
        trained = with_hot_logits(trained, parts.choosing, settings.hot)
    write_seen(folder / SEEN, np.append(start.seen, fingerprints(row.text for row in parts.train)))
    info = ModelInfo(
        "encoder" if trained.judges else "fast",
        {name: Calibration() for name in CHANNELS},
        plan.corpus_digest,
        stages=trained.stages,
        rules=CURRENT_RULES,
        started_from=start.name,
        bases=_bases(settings, start),
        private=start.private or any(row.withheld for row in parts.train),
    )
    model = open_model(info, folder)
    model = calibrated(replace(model, scorer=Remembering(model.scorer)), parts.choosing, plan.false_alarms)
    model.save(folder)
    agrees = _agreement(model, trained, parts.validation)
    write_json(folder / _RESULT, {**_merits(model, parts, plan.false_alarms), "agrees": agrees})
    remove_scratch(folder)


def sweep(grid: Sequence[FastTrial | EncoderTrial], plan: Plan, folder: Path) -> list[TrialResult]:
    """The trials, best first. One that an earlier run finished is not fitted again."""
    trials = []
    for number, settings in enumerate(grid, 1):
        log.info("Trial %d of %d: %s", number, len(grid), settings)
        own = folder / plan.key(settings)
        if not (own / _RESULT).exists():
            own.mkdir(parents=True, exist_ok=True)
            _fit(settings, plan, own)
        trials.append(TrialResult(own, settings.model_dump(), **json.loads((own / _RESULT).read_bytes())))
    return sorted(trials, key=lambda trial: -trial.merit)
