"""`train`: register, sweep, choose, and only then look at the test split and the sealed rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dokima.core.errors import DokimaError, require_extra
from dokima.core.files import require_unfrozen
from dokima.core.locks import alone_in
from dokima.core.progress import log
from dokima.core.recipe import read_settings
from dokima.core.sweep import EncoderTrial, FastTrial, Grid
from dokima.detect.description import INFO, TIERS, Tier
from dokima.detect.model import load_model
from dokima.diagnose.guards import load_guard
from dokima.flows.adapt import Adaptation, train_on_rows
from dokima.flows.verify import verify
from dokima.release.external import release_outside
from dokima.release.folder import read_data
from dokima.release.integrity import file_faults
from dokima.release.manifest import Manifest, read_manifest
from dokima.tables.inputs import Data, lone_release
from dokima.tables.rows import ReadOptions
from dokima.train.ledger import default_ledger, read_ledger, register
from dokima.train.look import take_look
from dokima.train.planning import plan_run, registration
from dokima.train.publish import Training, write_sweep
from dokima.train.start import load_start
from dokima.train.sweep import sweep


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
    starts = [start] if isinstance(start, str | Path) else list(start)
    folder = Path(mirror) if mirror else None
    if frozen := lone_release(release):
        options = _ReleaseOptions(
            Path(grid) if grid else None, look, changed, compare, folder, Path(ledger or default_ledger())
        )
        return _train_on_release(frozen, Path(out), starts or ["fast"], tier or "fast", options)
    if grid or compare or not look:
        raise DokimaError("--grid, --compare and --no-look are for training on one release alone.")
    read_options = ReadOptions(text_column, label_column, labels or {})
    return train_on_rows(release, Path(out), starts or [tier or "fast"], tier, read_options, folder)


class _ReleaseOptions(NamedTuple):
    grid: Path | None
    look: bool
    changed: str
    compare: Sequence[str]
    mirror: Path | None
    ledger: Path


def _train_on_release(
    release: Path, out: Path, starts: Sequence[str | Path], tier: Tier, options: _ReleaseOptions
) -> Training:
    grid, look, changed, compare, mirror, ledger = options
    for written in (out / INFO, ledger):
        require_unfrozen(written)
    read_ledger(ledger)  # a bad one is refused before the sweep, not after it
    manifest = _verified(release, look)
    trials_of = read_settings(grid, Grid) if grid else manifest.sweep
    settings: Sequence[FastTrial | EncoderTrial] = getattr(trials_of, tier)
    if tier == "encoder" or any(trial.steps for trial in settings):
        require_extra("train", "torch", "transformers", "onnx")
    starting = load_start(starts)
    for trial in settings:
        starting.check(trial)
    plan, left_out = plan_run(read_data(release), manifest, starting, trials_of.choosing_rows)
    sealed = release_outside(manifest, mirror).sealed if look else []
    rivals = [load_guard(spec) for spec in compare]

    with alone_in(out, "Another run is training into"):
        register(out, registration(manifest, tier, starting, settings))
        trials = sweep(settings, plan, out / "trials")
        load_model(trials[0].folder).save(out)
        model = load_model(out)
        training = Training(out, model.info, trials, left_out=left_out)
        write_sweep(training)
        return (
            take_look(training, model, plan, manifest, sealed, rivals, ledger, changed) if look else training
        )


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
