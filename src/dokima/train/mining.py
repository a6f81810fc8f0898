"""Choosing the windows that the starting model finds hard, and having its judges label windows."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from dokima.core.progress import map_in_threads
from dokima.core.rows import CHANNELS
from dokima.detect.cascade import Cascade
from dokima.detect.runtime import allowed_threads
from dokima.detect.tokens import aligned, run_means, tokens_of
from dokima.train.table import Label, Window

# An easy window keeps some weight, or the model would forget it. A weight levels off, because the very
# hardest windows are mostly wrong labels.
_EASY_WEIGHT = {False: 0.08, True: 0.3}  # by whether the window is an attack
_HARD_FROM_MARGIN = 4.0


def _margin(cascade: Cascade, window: Window) -> float:
    """How far the small network is on the right side, in logits."""
    tokens = tokens_of(cascade.network.tokenizer, window.text)
    if not len(tokens.ids):
        return np.inf
    logits = cascade.network.logits(tokens.ids)[:, CHANNELS.index(window.channel)]
    best = float(run_means(logits, cascade.stages.run).max())
    return -best if window.label == Label.BENIGN else best


def hardest(candidates: Sequence[Window], cascade: Cascade, count: int, seed: int) -> list[Window]:
    """A random draw in which hard windows are the more likely."""
    found = map_in_threads(partial(_margin, cascade), candidates, allowed_threads(), "Windows mined")
    margins = np.fromiter(found, float)
    easy = np.array([_EASY_WEIGHT[window.label != Label.BENIGN] for window in candidates])
    doubtful = np.array([window.label == Label.PERHAPS for window in candidates])
    weights = easy + (1 - easy) * expit(_HARD_FROM_MARGIN - margins) * ~doubtful
    rng = np.random.default_rng(seed)
    chosen = np.argsort(rng.random(len(weights)) / weights)[:count]
    return [candidates[number] for number in rng.permutation(chosen)]


def _taught(cascade: Cascade, window: Window) -> Window:
    tokens = tokens_of(cascade.network.tokenizer, window.text)
    readings = [judge.read(window.text) for judge in cascade.judges]
    if not len(tokens.ids) or not all(len(ends) for _, ends in readings):
        return window
    each = [aligned(logits, ends, tokens) for logits, ends in readings]
    return window.taught(np.average(each, axis=0, weights=cascade.stages.judge_shares), tokens.ends)


def taught(windows: Sequence[Window], cascade: Cascade) -> Iterable[Window]:
    return map_in_threads(partial(_taught, cascade), windows, allowed_threads(), "Windows taught")
