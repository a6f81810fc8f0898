"""One trial: fit the stages that its settings name, and keep the starting model's others."""

import random
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dokima.core.progress import log, track
from dokima.core.rows import Row
from dokima.core.sweep import EncoderTrial, FastTrial
from dokima.detect.cascade import Cascade, load_cascade
from dokima.detect.description import LINEAR, NETWORK, TOKENIZER, Stages, judge_files
from dokima.detect.judge import Judge, load_judge
from dokima.detect.network import SmallNetwork
from dokima.train.examples import Example, examples_of
from dokima.train.linear import fit_linear
from dokima.train.mining import hardest, taught
from dokima.train.sampler import Sampler
from dokima.train.start import Start
from dokima.train.table import Window, read_windows, write_windows

_FAST_FILES = (NETWORK, TOKENIZER, LINEAR)
_SMALL_BATCH, _JUDGE_BATCH, _BATCHES = 48, 14, 2  # windows in a batch, and batches in a step
_CANDIDATES = 4  # for each window that mining keeps
_HARD_SHARE, _HARD_REPEATS = 0.08, 3
_VALIDATION_WINDOWS = 600
_LINEAR_WINDOWS = (2_000, 3, 45_000)  # the fewest, how many for each row, and the most


@dataclass(frozen=True)
class Material:
    """What the trials of a run learn from."""

    train: Sequence[Row]
    validation: Sequence[Row]
    seed: int

    @cached_property
    def examples(self) -> list[Example]:
        return examples_of(self.train)

    def draw(self, count: int, *key: object) -> list[Window]:
        windows = Sampler(self.examples, (self.seed, *key)).draw(count)
        return list(track(windows, "Windows composed", count))

    @cached_property
    def validation_windows(self) -> list[Window]:
        examples = examples_of(self.validation)
        return list(Sampler(examples, self.seed).draw(_VALIDATION_WINDOWS)) if examples else []


def _stored(path: Path, compose: Callable[[], list[Window]]) -> list[Window]:
    if not path.exists():
        write_windows(path, compose())
    return read_windows(path)


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in folder.iterdir()}


def _network_windows(trial: FastTrial, start: Start, material: Material) -> list[Window]:
    count = trial.steps * _SMALL_BATCH * _BATCHES
    hard: list[Window] = []
    if start.files:
        wanted = min(max(round(_HARD_SHARE * count), trial.taught_windows), count // _HARD_REPEATS)
        cascade = load_cascade(start.files, start.stages if trial.taught_windows else Stages())
        hard = hardest(
            material.draw(_CANDIDATES * wanted, "hard", start.name), cascade, wanted, material.seed
        )
        hard[: trial.taught_windows] = taught(hard[: trial.taught_windows], cascade)
    windows = hard * _HARD_REPEATS + material.draw(count - len(hard) * _HARD_REPEATS, "network", start.name)
    random.Random(material.seed).shuffle(windows)
    return windows


def _fit_network(trial: FastTrial, start: Start, material: Material, folder: Path) -> SmallNetwork:
    from dokima.train.networks.small import SmallTagger, export_small
    from dokima.train.networks.trainer import Schedule, fit, seeded
    from dokima.train.networks.vocabulary import build_tokenizer, piece_vectors

    windows = _stored(folder / "network.parquet", lambda: _network_windows(trial, start, material))
    # The vocabulary is stored in the clear, so no private word may enter it.
    public = [example.text for example in material.examples if not example.row.withheld]
    tokenizer = build_tokenizer(public, trial.vector_bases[0], trial.vocabulary)
    with seeded(material.seed):
        tagger = SmallTagger(tokenizer, piece_vectors(tokenizer, trial.vector_bases), trial)
    schedule = Schedule(_SMALL_BATCH, _BATCHES, trial.network_rate, trial.decay, Stages.run, material.seed)
    fit(tagger, windows, material.validation_windows, schedule, folder / "network.checkpoint")
    return export_small(tagger, folder)


def copy_fast(start: Start, folder: Path) -> None:
    for name in _FAST_FILES:
        shutil.copyfile(start.files[name], folder / name)


def _fit_fast(trial: FastTrial, start: Start, material: Material, folder: Path) -> SmallNetwork:
    """Writes the fast tier's files, and returns its stages as they were before they were stored."""
    if trial.steps:
        network = _fit_network(trial, start, material, folder)
    else:
        copy_fast(start, folder)
        network = SmallNetwork.load(start.files, start.stages.network)
    if trial.epochs:
        fewest, for_each_row, most = _LINEAR_WINDOWS
        windows = material.draw(min(max(for_each_row * len(material.train), fewest), most), "linear")
        stored = SmallNetwork.load(_files_in(folder), network.reach)
        network = replace(network, linear=fit_linear(stored, windows, Stages.run, trial, material.seed))
        network.linear.save(folder / LINEAR)
    return network


def _copy_judge(files: Mapping[str, Path], number: int, folder: Path, new_number: int) -> None:
    for name, new_name in zip(judge_files(number), judge_files(new_number), strict=True):
        shutil.copyfile(files[name], folder / new_name)


def fit_judge(trial: EncoderTrial, start: Start, material: Material, folder: Path) -> list[Judge]:
    """Beside the fast tier's files. Returns all the judges, this one last and as it was before export."""
    from dokima.train.networks.judge import Encoder, JudgeTagger, export_judge
    from dokima.train.networks.trainer import Schedule, fit, frozen_type, seeded

    bases = start.judge_bases()
    others = [number for number, base in bases.items() if base["name"] != trial.base]
    for new_number, number in enumerate(others, 1):
        _copy_judge(start.files, number, folder, new_number)
    files = [folder / name for name in judge_files(len(others) + 1)]
    with seeded(material.seed):
        tagger = JudgeTagger(Encoder(trial), trial, frozen_type())
    for earlier in bases.keys() - others:
        tagger.resume_from(start.files[judge_files(earlier)[-1]])
    if count := trial.steps * _JUDGE_BATCH * _BATCHES:
        # In the cascade a judge meets only what the small network cannot clear, so it learns from that.
        screen = load_cascade(_files_in(folder), Stages())
        windows = _stored(
            folder / "judge.parquet",
            lambda: hardest(
                material.draw(_CANDIDATES * count, "judge", start.name), screen, count, material.seed
            ),
        )
        schedule = Schedule(_JUDGE_BATCH, _BATCHES, trial.learning_rate, 0.0, Stages.run, material.seed)
        fit(tagger, windows, material.validation_windows, schedule, folder / "judge.checkpoint")
    kept = [load_judge(*(start.files[name] for name in judge_files(number))) for number in others]
    return [*kept, export_judge(tagger, trial, files)]


def fit_stages(trial: FastTrial | EncoderTrial, start: Start, material: Material, folder: Path) -> Cascade:
    """Writes the weights into `folder`, and returns the model as it was before export."""
    log.info("Starting from %s", start.name or "nothing")
    if isinstance(trial, FastTrial):
        return Cascade(Stages(), _fit_fast(trial, start, material, folder))
    network, judges = (
        _fit_fast(trial.fast, start, material, folder),
        fit_judge(trial, start, material, folder),
    )
    return Cascade(Stages(judge_shares=(trial.share / len(judges),) * len(judges)), network, judges)


def remove_scratch(folder: Path) -> None:
    for path in (*folder.glob("*.checkpoint"), *folder.glob("*.parquet")):
        path.unlink()
