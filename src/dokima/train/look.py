"""A look: judging the chosen model on the test split and the sealed rows, on the ledger's record."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dokima.core.hashing import digest
from dokima.core.progress import log
from dokima.core.rows import Row
from dokima.detect.detector import Detector
from dokima.detect.model import Model
from dokima.diagnose.guards import Guard, detector_guard
from dokima.release.manifest import Manifest
from dokima.release.private_sets import with_private_sets
from dokima.train.baselines import baselines
from dokima.train.calibration import Remembering
from dokima.train.cost import cost
from dokima.train.gates import judge, scored_by
from dokima.train.ledger import count_looks, record_look, record_result
from dokima.train.publish import Training, publish
from dokima.train.start import weights_digest
from dokima.train.sweep import Plan


def take_look(
    training: Training,
    model: Model,
    plan: Plan,
    manifest: Manifest,
    sealed: Sequence[Row],
    rivals: Sequence[Guard],
    ledger: Path,
    changed: str,
) -> Training:
    parts, gates, tier = plan.parts, manifest.gates, model.info.tier
    sealed = plan.start.unseen(sealed)
    remembered = replace(model, scorer=Remembering(model.scorer))
    ours = detector_guard(Detector(remembered), tier)
    others = [*baselines(remembered, parts, plan.false_alarms), *rivals]
    external = {
        digest(*sorted(pins.values()))[:12] for pins in with_private_sets(manifest).outside_pins.values()
    }
    what = {
        "tier": tier,
        "weights": weights_digest(model),
        "compared": [g.name for g in rivals],
        "changed": changed,
    }
    this_look = record_look(ledger, manifest.corpus_digest, external, what)

    log.info("Judging by the gates")
    figures = judge(ours, parts.test, sealed, gates)
    figures += cost(model, training.trials[0].agrees, parts.validation or parts.test, gates.G7)
    training = replace(training, figures=figures)
    history = record_result(ledger, this_look, {name: gate.status for name, gate in training.gates.items()})
    beside = {guard.name: judge(guard, parts.test, sealed, gates) for guard in others}
    training = replace(training, others=beside, looks=count_looks(history, this_look), history=history)
    publish(training, manifest, scored_by(ours, parts.test), scored_by(ours, sealed))
    return training
