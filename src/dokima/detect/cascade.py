"""The stages in order: the small network reads everything, and the judges what it could not clear."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dokima.core.rows import CHANNELS
from dokima.detect.description import Stages, judge_files
from dokima.detect.judge import Judge, load_judge
from dokima.detect.network import SmallNetwork
from dokima.detect.runtime import over_texts
from dokima.detect.scores import WindowLogits
from dokima.detect.tokens import Logits, Tokens, aligned, overlapping_windows, run_means, tokens_of

_COLUMNS: Mapping[str, int] = {channel: column for column, channel in enumerate(CHANNELS)}


@dataclass(frozen=True)
class Cascade:
    stages: Stages
    network: SmallNetwork
    judges: Sequence[Judge] = ()

    def windows(self, texts: Sequence[str], channels: Sequence[str]) -> list[WindowLogits]:
        return over_texts(self._runs, texts, channels)

    def _runs(self, text: str, channel: str) -> WindowLogits:
        tokens = tokens_of(self.network.tokenizer, text)
        if not len(tokens.ids):
            return WindowLogits(tokens.starts, tokens.ends, np.empty(0))
        logits = self.network.logits(tokens.ids)[:, _COLUMNS[channel]]
        if self.judges:
            logits = self._judged(text, tokens, logits, channel)
        means = run_means(logits, self.stages.run)
        return WindowLogits(tokens.starts[: len(means)], tokens.ends[-len(means) :], means)

    def _judged(self, text: str, tokens: Tokens, screened: Logits, channel: str) -> Logits:
        stages, joined = self.stages, screened.copy()
        means = run_means(screened, stages.run)
        for window, part in overlapping_windows(len(screened), stages.judge.window, stages.judge.overlap):
            # Every run that touches the part, so a hot run across two parts sends both.
            if means[max(part.start - stages.run + 1, 0) : part.stop].max() < stages.hot[channel]:
                continue
            start, end = tokens.starts[window.start], tokens.ends[window.stop - 1]
            own = Tokens(tokens.ids[part], tokens.starts[part] - start, tokens.ends[part] - start)
            for judge, share in zip(self.judges, stages.judge_shares, strict=True):
                logits, ends = judge.read(text[start:end])
                if len(ends):
                    joined[part] += share * (
                        aligned(logits, ends, own)[:, _COLUMNS[channel]] - screened[part]
                    )
        return joined


def load_cascade(files: Mapping[str, Path], stages: Stages) -> Cascade:
    judges = [load_judge(*(files[name] for name in judge_files(number))) for number in stages.judge_numbers]
    return Cascade(stages, SmallNetwork.load(files, stages.network), judges)
