"""A model of either tier and any format: its scorer, its files and its thresholds."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from dokima.core.errors import DokimaError
from dokima.core.files import PACKAGE_DATA, replacing
from dokima.core.rows import FORMAT_1_CHANNELS, Channel
from dokima.detect.cascade import load_cascade
from dokima.detect.description import INFO, SEEN, TIERS, ModelInfo, read_info, write_info
from dokima.detect.hub import download_model, is_hub_name
from dokima.detect.reveal import Revealed, reveal
from dokima.detect.rules import Hit, JsonMarks, match_rules
from dokima.detect.scores import Scorer, TextScore, score_text
from dokima.detect.seen import Fingerprints, are_among, fingerprints, read_seen

SHIPPED = PACKAGE_DATA / "models"


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    scorer: Scorer
    folder: Path
    files: Mapping[str, Path] = field(default_factory=dict)
    """Where each of its files but `model.json` lies."""

    def threshold(self, channel: str) -> float:
        return self.info.channels[channel].threshold

    def scored_as(self, channel: Channel) -> Channel:
        return "prompt" if self.info.format == 1 and channel not in FORMAT_1_CHANNELS else channel

    def reveal(self, text: str) -> Revealed:
        """The text with its disguises undone, as it was for the texts that this model learnt from."""
        return reveal(text, markup=self.info.format > 1)

    def rule_hits(self, text: str, channel: Channel, revealed: Revealed) -> list[Hit]:
        json_marks = JsonMarks(text, revealed) if self.info.format > 1 else ()  # format 1 keeps its verdicts
        return match_rules(revealed.text, self.scored_as(channel), self.info.rules, json_marks)

    def read(self, texts: Sequence[str], channels: Sequence[Channel]) -> list[TextScore]:
        found = zip(
            texts, channels, self.scorer.windows(texts, list(map(self.scored_as, channels))), strict=True
        )
        return [score_text(windows, self.info.channels[channel], text) for text, channel, windows in found]

    def seen(self) -> Fingerprints:
        """Of the texts that it learnt from. A model of format 1 kept no record."""
        return read_seen(self.files.get(SEEN))

    def has_seen(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        return are_among(fingerprints(texts), self.seen())

    def with_thresholds(self, thresholds: Mapping[str, float]) -> Self:
        channels = {
            name: replace(calibration, threshold=thresholds.get(name, calibration.threshold))
            for name, calibration in self.info.channels.items()
        }
        return replace(self, info=replace(self.info, channels=channels))

    def save(self, folder: Path) -> None:
        for name, path in self.files.items():
            if path.resolve() != (folder / name).resolve():
                with replacing(folder / name) as copy:
                    shutil.copyfile(path, copy)
        write_info(folder / INFO, self.info)  # last: without it, the folder is not a model


def _scorer(info: ModelInfo, folder: Path, files: Mapping[str, Path]) -> Scorer:
    if info.format > 1:
        return load_cascade(files, info.stages)
    from dokima.detect.format1.encoder import load_encoder
    from dokima.detect.format1.fast import load_fast

    return load_encoder(folder) if info.tier == "encoder" else load_fast(folder)


def open_model(info: ModelInfo, *folders: Path) -> Model:
    """Each file is taken from the first folder that has it."""
    names = (*info.weight_files, SEEN)
    files = {name: each / name for each in reversed(folders) for name in names if (each / name).is_file()}
    if missing := [name for name in info.weight_files if name not in files]:
        raise ValueError(f"{missing[0]} is missing")
    return Model(info, _scorer(info, folders[0], files), folders[0], files)


def _folder_of(model: str | Path) -> Path:
    if model in TIERS:
        return SHIPPED / str(model)
    return download_model(str(model)) if is_hub_name(model) else Path(model)


def load_model(model: str | Path) -> Model:
    """`fast` and `encoder` are the shipped models. Else it is a folder that `train` wrote, or on the hub."""
    try:
        folder = _folder_of(model)
        if not (folder / INFO).is_file():
            raise DokimaError(
                f"{model} is not a model. Name fast, encoder, OWNER/NAME or a folder with a {INFO}."
            )
        # The shipped encoder contains the shipped fast tier, whose files are in the package once.
        shared = [SHIPPED / "fast"] if folder.resolve().parent == SHIPPED.resolve() else []
        return open_model(read_info(folder / INFO), folder, *shared)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, SafetensorError) as error:
        raise DokimaError(f"The model in {model} is damaged: {error}") from None
