"""G7: what a model costs, and whether its export is still the model that was trained."""

import time
from collections.abc import Sequence

import numpy as np

from dokima.core.rows import Row
from dokima.core.sweep import Cost
from dokima.detect.detector import Detector
from dokima.detect.model import Model
from dokima.measure.metrics import Estimate, rate_interval, rows_needed
from dokima.train.figures import Figure

_PROMPT_CHARS = 200
_PROMPTS = 200


def _exactly(value: float) -> Estimate:
    return Estimate(value, value, value)


def _milliseconds(detector: Detector, rows: Sequence[Row]) -> list[float]:
    """One thread's processor time, which a busy machine hardly changes."""
    text = " ".join(row.text for row in rows if row.channel == "prompt") or " ".join(r.text for r in rows)
    times = []
    for start in range(0, min(len(text), _PROMPTS * _PROMPT_CHARS), _PROMPT_CHARS):
        began = time.thread_time()
        detector.scan(text[start : start + _PROMPT_CHARS])
        times.append(1000 * (time.thread_time() - began))
    return times


def cost(model: Model, agrees: Sequence[bool], rows: Sequence[Row], limits: Cost) -> list[Figure]:
    tier = model.info.tier
    size = sum(model.files[name].stat().st_size for name in model.info.weight_files) / 1e6
    megabytes = limits.megabytes if tier == "fast" else limits.encoder_megabytes or 2 * limits.megabytes
    times = _milliseconds(Detector(model), rows)
    median, budget = (
        _exactly(float(np.median(times))),
        limits.fast_ms if tier == "fast" else limits.encoder_ms,
    )
    agreement = rate_interval(agrees, [str(number) for number in range(len(agrees))])
    enough = limits.agreement == 1 or len(agrees) >= rows_needed(1 - limits.agreement)
    return [
        Figure("G7", "size of our weights, MB", _exactly(size), 1, most=megabytes, percent=False),
        Figure(
            "G7",
            f"median ms, {_PROMPT_CHARS}-character prompt",
            median,
            len(times),
            most=budget,
            percent=False,
        ),
        Figure(
            "G7",
            "the export agrees with the trained model",
            agreement,
            len(agrees),
            limits.agreement,
            enough=enough,
        ),
    ]
