"""Windows as tensors, in batches of about equal length."""

import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dokima.core.rows import CHANNELS
from dokima.detect.tokens import Tokens, aligned, tokens_of
from dokima.train.table import Window

_MOST_TOKENS = 160
_POOL_STEPS = 16  # their windows are sorted by length together, so that a batch has next to no padding


class TensorBatch(NamedTuple):
    ids: Tensor
    present: Tensor
    """False for padding."""
    inside: Tensor
    """True within the span."""
    columns: Tensor
    labels: Tensor
    weights: Tensor
    teacher: Tensor
    """NaN where there is none."""


def _tokenised(window: Window, tokenizer: Any) -> Tokens:
    """A window that is too long in this tokenizer keeps its span."""
    tokens = tokens_of(tokenizer, window.text)
    if len(tokens.ids) <= _MOST_TOKENS:
        return tokens
    first = min(int(window.inside(tokens).argmax()), len(tokens.ids) - _MOST_TOKENS)
    return Tokens(*(each[first : first + _MOST_TOKENS] for each in tokens))


def collate(items: Sequence[tuple[Window, Tokens]]) -> TensorBatch:
    shape = len(items), max(1, *(len(tokens.ids) for _, tokens in items))
    ids, present, inside = np.zeros(shape, np.int64), np.zeros(shape, bool), np.zeros(shape, bool)
    teacher = np.full((*shape, len(CHANNELS)), np.nan, np.float32)
    for number, (window, tokens) in enumerate(items):
        own = number, slice(len(tokens.ids))
        ids[own], present[own], inside[own] = tokens.ids, True, window.inside(tokens)
        if window.teacher_ends:
            teacher[own] = aligned(*window.teacher, tokens)
    return TensorBatch(
        ids=torch.from_numpy(ids),
        present=torch.from_numpy(present),
        inside=torch.from_numpy(inside),
        columns=torch.tensor([CHANNELS.index(window.channel) for window, _ in items]),
        labels=torch.tensor([window.label for window, _ in items]),
        weights=torch.tensor([window.weight for window, _ in items]),
        teacher=torch.from_numpy(teacher),
    )


def steps_of(
    windows: Sequence[Window], tokenizer: Any, batch_windows: int, batches: int, first: int = 0
) -> Iterator[list[TensorBatch]]:
    """From step `first` on, the batches of each step. Those of one step differ in length, and so in kind."""
    pool = batch_windows * batches * _POOL_STEPS
    for start in range(first // _POOL_STEPS * pool, len(windows), pool):
        items = [(window, _tokenised(window, tokenizer)) for window in windows[start : start + pool]]
        items.sort(key=lambda item: len(item[1].ids))
        cut = [items[at : at + batch_windows] for at in range(0, len(items), batch_windows)]
        steps, rng = -(-len(cut) // batches), random.Random(start)
        by_length = [cut[at : at + steps] for at in range(0, len(cut), steps)]
        for alike in by_length:
            rng.shuffle(alike)
        for step in range(max(first - start // pool * _POOL_STEPS, 0), steps):
            yield [collate(alike[step]) for alike in by_length if step < len(alike)]
