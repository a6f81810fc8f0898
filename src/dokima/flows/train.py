"""`train`: register, sweep, choose, and only then look at the test split and the sealed rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dokima.core.errors import DokimaError, require_extra
from dokima.core.files import is_release, require_unfrozen
from dokima.core.hashing import digest, fraction
from dokima.core.locks import alone_in
from dokima.core.progress import log
from dokima.core.rows import BENIGN, Row
from dokima.core.sweep import EncoderTrial, FastTrial
from dokima.detect.description import INFO, TIERS, Tier
from dokima.detect.detector import Detector
from dokima.detect.model import Model, load_model
from dokima.diagnose.guards import Guard, detector_guard, load_guard
from dokima.flows.adapt import Adaptation, train_on_rows
from dokima.flows.external import release_outside
from dokima.flows.verify import file_faults, verify
from dokima.release.folder import read_data
from dokima.release.manifest import Manifest, read_manifest
from dokima.release.private_sets import with_private_sets
from dokima.tables.inputs import Data, paths_of
from dokima.tables.rows import ReadOptions
from dokima.train.baselines import baselines
from dokima.train.calibration import Remembering
from dokima.train.cost import cost
from dokima.train.examples import divide
from dokima.train.gates import judge, scored_by
from dokima.train.grid import read_grid
from dokima.train.ledger import count_looks, default_ledger, read_ledger, record_look, record_result, register
from dokima.train.publish import Training, publish, write_sweep
from dokima.train.start import Start, load_start, weights_digest
from dokima.train.sweep import Plan, sweep


def train_detector(
    release: Data,
    out: str | Path,
    *,
    tier: Tier | None = None,
    start: str | Path | Sequence[str | Path] = (),
    grid: str | Path | None = None,
    look: bool = True,
    changed: str = "",
    compare: Sequence[str] = (),
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
    mirror: str | Path | None = None,
    ledger: str | Path | None = None,
) -> Training | Adaptation:
    """Train a detector on a release, on labelled rows as `audit` takes them, or on several of these.

    `start` names the model whose stages are kept or trained further. On labelled rows the new model is
    compared with that one. On one release alone it is judged by the release's gates, and these apply:
    `grid` is a file of trials to replace the release's; without `look` no test or sealed row is scored;
    `changed` tells the ledger what was changed since the last look; and `compare` names other guards, as
    `evaluate` does, for the same rows. Run it again with the same `out` to resume.
    """
    if tier not in (*TIERS, None):
        raise DokimaError(f"There is no tier {tier!r}. Name fast or encoder.")
    starts, paths = [start] if isinstance(start, str | Path) else list(start), paths_of(release)
    folder = Path(mirror) if mirror else None
    if len(paths) == 1 and is_release(paths[0]):
        options = Options(
            Path(grid) if grid else None, look, changed, compare, folder, Path(ledger or default_ledger())
        )
        return _train_on_release(paths[0], Path(out), starts or ["fast"], tier or "fast", options)
    if grid or compare or not look:
        raise DokimaError("--grid, --compare and --no-look are for training on one release alone.")
    read_options = ReadOptions(text_column, label_column, labels or {})
    return train_on_rows(release, Path(out), starts or [tier or "fast"], tier, read_options, folder)


class Options(NamedTuple):
    grid: Path | None
    look: bool
    changed: str
    compare: Sequence[str]
    mirror: Path | None
    ledger: Path


def _train_on_release(
    release: Path, out: Path, starts: Sequence[str | Path], tier: Tier, options: Options
) -> Training:
    grid, look, changed, compare, mirror, ledger = options
    for written in (out / INFO, ledger):
        require_unfrozen(written)
    read_ledger(ledger)  # a bad one is refused before the sweep, not after it
    manifest = _verified(release, look)
    trials_of = read_grid(grid) if grid else manifest.sweep
    settings: Sequence[FastTrial | EncoderTrial] = getattr(trials_of, tier)
    if tier == "encoder" or any(trial.steps for trial in settings):
        require_extra("train", "torch", "transformers", "onnx")
    starting = load_start(starts)
    for trial in settings:
        starting.check(trial)
    plan, left_out = _plan(read_data(release), manifest, starting, trials_of.choosing_rows)
    sealed = release_outside(manifest, mirror).sealed if look else []
    rivals = [load_guard(spec) for spec in compare]

    with alone_in(out, "Another run is training into"):
        register(out, _registration(manifest, tier, starting, settings))
        trials = sweep(settings, plan, out / "trials")
        load_model(trials[0].folder).save(out)
        model = load_model(out)
        training = Training(out, model.info, trials, left_out=left_out)
        write_sweep(training)
        return _look(training, model, plan, manifest, sealed, rivals, ledger, changed) if look else training


def _verified(release: Path, look: bool) -> Manifest:
    """The leak checks are slow, and matter once a figure is to be published."""
    log.info("Verifying %s", release)
    manifest = read_manifest(release)
    faults = file_faults(release, manifest)
    if look and not faults:
        faults = [check.summary for check in verify(release).checks.values() if check.status == "fail"]
    if faults:
        raise DokimaError(f"{release} does not verify: {' '.join(faults)}")
    return manifest


def _sample(rows: Sequence[Row], most: int | None) -> list[Row]:
    return sorted(rows, key=lambda row: fraction("choosing", row.id))[:most]


def _plan(rows: Sequence[Row], manifest: Manifest, start: Start, most: int | None) -> tuple[Plan, int]:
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


def _registration(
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


def _look(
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
