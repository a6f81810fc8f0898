"""Fitting each trial of the grid, and picking the winner without a look at the test or the sealed rows."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dokima.core.chance import fraction
from dokima.core.files import write_json
from dokima.core.progress import log
from dokima.core.rows import FORMAT_1_CHANNELS, Row
from dokima.core.sweep import EncoderTrial, FastTrial
from dokima.detect.detector import Detector
from dokima.detect.model import Calibration, Model, ModelInfo, Scorer, Tier, load_scorer
from dokima.diagnose.guards import detector_guard
from dokima.measure.metrics import auroc
from dokima.release.manifest import Manifest
from dokima.train.calibration import Remembering, calibrated
from dokima.train.examples import Example, Parts, examples_of
from dokima.train.fast import export_fast, fit_fast

_AGREEMENT_ROWS = 2000
_RESULT = "result.json"


@dataclass(frozen=True)
class Trial:
    folder: Path
    settings: dict[str, Any]
    aurocs: dict[str, float]
    """On the validation rows and on the held-out sources, for each channel."""
    agrees: list[bool]
    """For each of a sample of validation rows, whether the export gives the trained model's verdict."""

    @property
    def merit(self) -> float:
        return float(np.mean(list(self.aurocs.values()) or [0]))


def _fit(examples: Sequence[Example], settings: FastTrial | EncoderTrial, seed: int, folder: Path) -> Scorer:
    if isinstance(settings, EncoderTrial):
        from dokima.train.encoder import fit_encoder

        return fit_encoder(examples, settings, seed, folder)
    export_fast(trained := fit_fast(examples, settings, seed), folder)
    return trained


def _aurocs(model: Model, parts: Parts) -> dict[str, float]:
    found = {}
    for name, rows in (("validation", parts.validation), ("held-out sources", parts.held_out)):
        for channel in FORMAT_1_CHANNELS:
            own = [row for row in rows if row.channel == channel]
            scores = detector_guard(Detector(model), f"the detector, on {name}").judge(own).scores
            if own and not math.isnan(area := auroc([row.label for row in own], scores)):
                found[f"{name}, {channel}s"] = round(area, 4)
    return found


def _agreement(model: Model, trained: Scorer, rows: Sequence[Row]) -> list[bool]:
    sample = sorted(rows, key=lambda row: fraction("agreement", row.id))[:_AGREEMENT_ROWS]
    exported, original = (
        detector_guard(Detector(each, rules=False), name).judge(sample).blocked
        for name, each in (("the export", model), ("the trained model", replace(model, scorer=trained)))
    )
    return list((exported == original).tolist())


def _run(
    settings: FastTrial | EncoderTrial,
    examples: Callable[[], Sequence[Example]],
    parts: Parts,
    manifest: Manifest,
    folder: Path,
) -> Trial:
    if not (folder / _RESULT).exists():
        folder.mkdir(parents=True, exist_ok=True)
        tier: Tier = "encoder" if isinstance(settings, EncoderTrial) else "fast"
        trained = _fit(examples(), settings, manifest.seed, folder)
        info = ModelInfo(tier, {name: Calibration() for name in FORMAT_1_CHANNELS}, manifest.corpus_digest)
        model = Model(info, Remembering(load_scorer(tier, folder)), folder)
        model = calibrated(model, parts.choosing, manifest.sweep.false_alarms)
        model.save(folder)
        result = {"aurocs": _aurocs(model, parts), "agrees": _agreement(model, trained, parts.validation)}
        write_json(folder / _RESULT, result)
        (folder / "checkpoint.safetensors").unlink(missing_ok=True)
    return Trial(folder, settings.model_dump(), **json.loads((folder / _RESULT).read_bytes()))


def sweep(tier: Tier, parts: Parts, manifest: Manifest, folder: Path) -> list[Trial]:
    """The trials, best first. One that an earlier run finished is not fitted again."""
    grid: Sequence[FastTrial | EncoderTrial] = getattr(manifest.sweep, tier)
    examples = cache(lambda: examples_of(parts.train))
    trials = []
    for number, settings in enumerate(grid, 1):
        log.info("Trial %d of %d: %s", number, len(grid), settings)
        trials.append(_run(settings, examples, parts, manifest, folder / str(number)))
    return sorted(trials, key=lambda trial: -trial.merit)
