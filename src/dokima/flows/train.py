"""`train`: register, sweep, choose, and only then look at the test split and the sealed rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dokima.core.chance import digest
from dokima.core.errors import DokimaError, require_extra
from dokima.core.files import file_sha256
from dokima.core.progress import log
from dokima.detect.detector import Detector
from dokima.detect.model import TIER_FILES, Tier, load_model
from dokima.diagnose.guards import detector_guard, load_guard
from dokima.flows.external import release_outside
from dokima.flows.verify import verify
from dokima.release.folder import read_data
from dokima.release.manifest import read_manifest
from dokima.train.baselines import baselines
from dokima.train.calibration import Remembering
from dokima.train.cost import cost
from dokima.train.examples import divide
from dokima.train.gates import Marked, judge
from dokima.train.ledger import default_ledger, read_ledger, record_look, register
from dokima.train.publish import Training, publish
from dokima.train.sweep import sweep


def train_detector(
    release: str | Path,
    out: str | Path,
    *,
    tier: Tier = "fast",
    compare: Sequence[str] = (),
    mirror: str | Path | None = None,
    ledger: str | Path | None = None,
) -> Training:
    """Train one tier on a release, under its own gates. Run it again with the same `out` to resume.

    `compare` names other guards, as `evaluate` does, to be measured on the same rows.
    """
    release, out = Path(release), Path(out)
    if tier not in TIER_FILES:
        raise DokimaError(f"There is no tier {tier!r}. Name fast or encoder.")
    if tier == "encoder":
        require_extra("train", "torch", "transformers", "onnx", "onnxruntime")
    if out.resolve().is_relative_to(release.resolve()):
        raise DokimaError(f"{out} lies within the release, which must stay as it was built.")
    ledger = Path(ledger or default_ledger())
    read_ledger(ledger)  # a bad one is refused before the sweep, not after it
    log.info("Verifying %s", release)
    if faults := [check.summary for check in verify(release).checks.values() if check.status == "fail"]:
        raise DokimaError(f"{release} does not verify: {' '.join(faults)}")
    manifest = read_manifest(release)
    parts = divide(read_data(release), manifest.sweep.hold_out)
    sealed, rivals = release_outside(manifest, mirror).sealed, [load_guard(spec) for spec in compare]

    register(out, manifest, tier)
    trials = sweep(tier, parts, manifest, out / "trials")
    model = load_model(trials[0].folder)
    model.save(out)

    remembered = replace(model, scorer=Remembering(model.scorer))
    ours, others = (
        detector_guard(Detector(remembered), tier),
        baselines(remembered, parts, manifest.sweep.false_alarms) + rivals,
    )
    weights = digest(*(file_sha256(out / name) for name in TIER_FILES[tier]))[:16]
    external = {digest(*sorted(pins.values()))[:12] for pins in manifest.outside_pins.values()}
    what = {"tier": tier, "weights": weights, "compared": [guard.name for guard in rivals]}
    looks = record_look(ledger, manifest.corpus_digest, external, what)
    log.info("Judging by the gates")
    figures = judge(ours, parts.test, sealed, manifest.gates)
    figures += cost(model, trials[0].agrees, parts.validation or parts.test, manifest.gates.G7)
    beside = {guard.name: judge(guard, parts.test, sealed, manifest.gates) for guard in others}
    training = Training(out, model.info, trials, figures, beside, looks)
    publish(training, manifest, Marked.by(ours, parts.test), Marked.by(ours, sealed))
    return training
