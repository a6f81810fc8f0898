"""What a run on a release fixes before it fits anything: its rows, and its registration."""

from collections.abc import Sequence
from dataclasses import replace

from dokima.core.errors import DokimaError
from dokima.core.hashing import fraction
from dokima.core.progress import log
from dokima.core.rows import BENIGN, Row
from dokima.core.sweep import EncoderTrial, FastTrial
from dokima.detect.description import Tier
from dokima.release.manifest import Manifest
from dokima.train.examples import divide
from dokima.train.start import Start
from dokima.train.sweep import Plan


def _sample(rows: Sequence[Row], most: int | None) -> list[Row]:
    return sorted(rows, key=lambda row: fraction("choosing", row.id))[:most]


def plan_run(rows: Sequence[Row], manifest: Manifest, start: Start, most: int | None) -> tuple[Plan, int]:
    """With the count of rows that can judge nothing, because the starting model learnt from them."""
    parts = divide(rows, manifest.sweep.hold_out)
    judging = [start.unseen(each) for each in (parts.validation, parts.held_out, parts.test)]
    left_out = len(parts.choosing) + len(parts.test) - sum(map(len, judging))
    if left_out:
        log.info("Left out %s validation and test rows that the starting model learnt from", f"{left_out:,}")
    if not any(row.label == BENIGN for row in judging[0] + judging[1]):
        raise DokimaError(
            "No benign validation row is left for the thresholds: the starting model has learnt them all. "
            "Add other sources, or train a network --from none."
        )
    parts = replace(
        parts, validation=_sample(judging[0], most), held_out=_sample(judging[1], most), test=judging[2]
    )
    return Plan(parts, start, manifest.corpus_digest, manifest.seed, manifest.sweep.false_alarms), left_out


def registration(
    manifest: Manifest, tier: Tier, start: Start, grid: Sequence[FastTrial | EncoderTrial]
) -> dict[str, object]:
    return {
        "corpus": manifest.name,
        "corpus_digest": manifest.corpus_digest,
        "seed": manifest.seed,
        "tier": tier,
        "started_from": start.name,
        "gates": manifest.gates.model_dump(mode="json"),
        "grid": [trial.model_dump(mode="json") for trial in grid],
        "hold_out": list(manifest.sweep.hold_out),
        "false_alarms": manifest.sweep.false_alarms,
    }
