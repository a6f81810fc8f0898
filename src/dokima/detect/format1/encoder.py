"""The encoder tier: a logit for every token, read in overlapping windows and averaged over short runs.

An n-gram model's logit is added. The encoder alone is now and then very sure of a harmless sentence, and
the two seldom err in the same place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from dokima.core.rows import FORMAT_1_CHANNELS
from dokima.detect.description import FORMAT_1_FILES
from dokima.detect.format1.fast import FastScorer, grams_from
from dokima.detect.judge import load_judge
from dokima.detect.runtime import over_texts
from dokima.detect.scores import WindowLogits
from dokima.detect.tokens import lowered

WINDOW_TOKENS = 94
RUN_TOKENS = 8
_OVERLAP = 24
_SHARE = 0.5  # of the encoder's logit, which is the more extreme of the two
Network = Callable[[NDArray[np.int64]], NDArray[np.float32]]
"""From one window's token ids to a logit for each token and channel."""


def _joined(runs: WindowLogits, grams: WindowLogits) -> WindowLogits:
    """Each run, with the best of the n-grams' windows that cover its middle."""
    if not (len(runs.logits) and len(grams.logits)):
        return runs._replace(logits=_SHARE * runs.logits)
    best = np.full(max(runs.ends.max(), grams.ends.max()) + 1, grams.logits.min())
    for window in grams.logits.argsort():
        best[grams.starts[window] : grams.ends[window]] = grams.logits[window]
    return runs._replace(logits=_SHARE * runs.logits + best[(runs.starts + runs.ends) // 2])


@dataclass(frozen=True)
class EncoderScorer:
    tokenizer: Any
    network: Network
    grams: FastScorer

    def windows(self, texts: Sequence[str], channels: Sequence[str]) -> list[WindowLogits]:
        runs = over_texts(self._windows, texts, channels)
        return list(map(_joined, runs, self.grams.windows(texts, channels)))

    def _windows(self, text: str, channel: str) -> WindowLogits:
        encoding = self.tokenizer.encode(lowered(text), add_special_tokens=False)
        ids, offsets = encoding.ids, np.array(encoding.offsets, np.int64).reshape(-1, 2)
        if not ids:
            return WindowLogits(offsets[:, 0], offsets[:, 1], np.empty(0))
        first, last = self.tokenizer.encode("").ids
        logits, final = np.empty(len(ids)), max(len(ids) - WINDOW_TOKENS, 0)
        # One window a call: int8 ranges are set per call, so in a batch a text's score would hang on others.
        for start in (*range(0, final, WINDOW_TOKENS - _OVERLAP), final):
            window = np.array([[first, *ids[start : start + WINDOW_TOKENS], last]], np.int64)
            skip = _OVERLAP // 2 if start else 0  # the window before saw these with more context
            found = self.network(window)[0, 1:-1, FORMAT_1_CHANNELS.index(channel)]
            logits[start + skip : start + WINDOW_TOKENS] = found[skip:]
        run = min(RUN_TOKENS, len(ids))
        means = np.convolve(logits, np.ones(run) / run, "valid")
        return WindowLogits(offsets[: len(means), 0], offsets[run - 1 :, 1], means)


def load_encoder(folder: Path) -> EncoderScorer:
    *judge_files, grams = (folder / name for name in FORMAT_1_FILES["encoder"])
    judge = load_judge(*judge_files)
    return EncoderScorer(judge.tokenizer, judge.network, grams_from(load_file(grams)))
