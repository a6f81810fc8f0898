"""What the encoder trains on: windows of tokens, each marked where it is an attack."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from dokima.core.rows import ATTACK, BENIGN, FORMAT_1_CHANNELS
from dokima.detect.encoder import WINDOW_TOKENS, tokens_of
from dokima.train.examples import Example, channel_for, emphasis

SOMEWHERE = 2
"""The mark of a long attack's tokens: some run of them is the payload, and the rest may be innocent."""
PERHAPS = 3
"""The same, for a crop of a much longer attack. Most of a jailbreak is an innocent persona."""
_ALL_ATTACK_TOKENS = 32
_OTHER_CHANNEL = 0.2
_JOINED = 0.2
_LONG_CHARS = 500
_COMPANY_TOKENS = 40
_BATCH_TOKENS = 1024
_BUCKET = 1024  # crops sorted by length together, so that a batch has next to no padding


class Crop(NamedTuple):
    ids: list[int]
    marks: list[int]
    channel: int


def _crop(example: Example, tokenizer: Any, rng: random.Random) -> tuple[list[int], list[int]]:
    ids, offsets = tokens_of(tokenizer, example.text)
    marks, size = np.full(len(ids), example.label), WINDOW_TOKENS
    low, high = 0, max(len(ids) - size, 0)
    if example.span:
        inside = (offsets[:, 1] > example.span[0]) & (offsets[:, 0] < example.span[1])
        marks *= inside
        # Only enough of the carrier to give the insertion a context: the rest is cost.
        size = min(size, int(inside.sum()) + rng.randint(12, 56))
        first, last = int(inside.argmax()), len(ids) - int(inside[::-1].argmax())
        low, high = max(min(first, last - size), 0), max(min(first, len(ids) - size), 0)
    elif example.label == ATTACK and len(ids) > _ALL_ATTACK_TOKENS:
        marks[:] = PERHAPS if len(ids) > 1.3 * size else SOMEWHERE
    elif example.label == BENIGN:
        size = rng.randint(size // 2, size) if len(ids) > size else size
        high = max(len(ids) - size, 0)
    start = low if not example.span and rng.random() < 0.4 else rng.randint(min(low, high), high)
    return ids[start : start + size], marks[start : start + size].tolist()


def batches(examples: Sequence[Example], tokenizer: Any, seed: int) -> Iterator[list[Crop]]:
    """Without end. Some prompts are joined to a benign text, so that company does not hide an attack."""
    rng = random.Random(seed)
    sizes = Counter((example.row.source, example.label) for example in examples)
    chances = [emphasis(example, sizes) * _worth(example) for example in examples]
    company = [e for e in examples if e.label == BENIGN and (e.channel == "document" or len(e.text) < 200)]
    while True:
        # Systematic sampling: every example comes up as often as its chance says, not by luck.
        order, phase, top = [], rng.random(), float(np.median(chances))
        totals = [0.0, *accumulate(chance / top for chance in chances)]
        for example, before, after in zip(examples, totals, totals[1:], strict=False):
            order += [example] * (int(after + phase) - int(before + phase))
        rng.shuffle(order)
        for start in range(0, len(order), _BUCKET):
            crops = []
            for example in order[start : start + _BUCKET]:
                parts = [_crop(example, tokenizer, rng)]
                if example.channel == "prompt" and company and rng.random() < _JOINED:
                    other = _crop(rng.choice(company), tokenizer, rng)
                    room = min(WINDOW_TOKENS - len(parts[0][0]), _COMPANY_TOKENS)
                    parts.insert(rng.random() < 0.3, (other[0][:room], other[1][:room]))
                ids, marks = ([value for part in side for value in part] for side in zip(*parts, strict=True))
                if ids:
                    crops.append(
                        Crop(ids, marks, FORMAT_1_CHANNELS.index(channel_for(example, rng, _OTHER_CHANNEL)))
                    )
            yield from _filled(crops, rng)


def _worth(example: Example) -> float:
    """Texts near the boundary teach most. A long benign text has more windows to be wrong about."""
    row, long = example.row, len(example.text) >= _LONG_CHARS
    if row.label == BENIGN and row.family == "role_play":
        return 3.0 if long else 2.0
    if row.origin == "model" or row.provenance.get("transform") == "translate":
        return 1.7
    return 1.2 if row.label == ATTACK or long else 1.0


def _filled(crops: list[Crop], rng: random.Random) -> list[list[Crop]]:
    made: list[list[Crop]] = []
    for crop in sorted(crops, key=lambda crop: len(crop.ids)):
        if not made or (len(made[-1]) + 1) * (len(crop.ids) + 2) > _BATCH_TOKENS:
            made.append([])
        made[-1].append(crop)
    rng.shuffle(made)
    return made
