"""Composing training windows from rows. Whatever is done to a payload is done to benign text too."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from dokima.core.rows import ATTACK, BENIGN, Row, Span
from dokima.corpus.plant import insert
from dokima.train.examples import Example, revealed_around
from dokima.train.table import Label, Window

# Sizes are in UTF-8 bytes, of which a token takes about four in any script.
WINDOW_BYTES = 400
_ALL_ATTACK_BYTES = 150  # a longer attack holds innocent words too
_INSERT_BYTES = 280
_CONTEXT_BYTES = (40, 300)
_MOVED = 0.3  # of insertions, into another carrier than their own
_WRAPPED = 0.08  # of windows, so that a line's end does not pass for a sentence's
_IN_COMPANY = {"prompt": 0.55, "document": 0.6, "tool": 0.35}  # of short texts
_BESIDE_A_PROMPT = ("prompt", "document", "document")  # or a pasted page would vouch for what follows it
_TYPICAL_SOURCE_ROWS, _SIZE_EXPONENT, _MOST_SIZE_WEIGHT = 3000, 0.3, 2.0
_VARIANT_WEIGHT = 0.3
_AUTHORED_WEIGHT = 2.5
_ATTACK_WEIGHT = 1.4
_PERSONA_WEIGHT = 1.5
_MOST_LENGTH_WEIGHT = 2.5


def _size(text: str) -> int:
    return len(text.encode("utf-8", "replace"))


def _weight(example: Example, source_rows: int) -> float:
    """Variety beats volume: a large source and a mere variant count less, and a long text more."""
    row = example.row
    weight = min(_MOST_SIZE_WEIGHT, float((_TYPICAL_SOURCE_ROWS / source_rows) ** _SIZE_EXPONENT))
    if row.provenance.get("transform") in ("paraphrase", "obfuscate"):
        weight *= _VARIANT_WEIGHT
    if row.origin == "model" and (row.source or "").startswith("authored"):
        weight *= _AUTHORED_WEIGHT
    if not example.span:
        weight *= min(max(len(example.text) / WINDOW_BYTES, 1) ** 0.5, _MOST_LENGTH_WEIGHT)
    if row.family == "role_play":
        weight *= _PERSONA_WEIGHT
    return weight * (_ATTACK_WEIGHT if row.label == ATTACK else 1)


def _chars_in(size: int, text: str) -> int:
    sample = text[:WINDOW_BYTES]
    return max(size * len(sample) // max(_size(sample), 1), 1)


def _around(text: str, span: Span, rng: random.Random) -> tuple[str, Span]:
    """Only enough of the carrier to give the insertion a context: the rest is cost."""
    start, end = span
    most = _chars_in(WINDOW_BYTES, text[start:end])
    if end - start > most:
        start += rng.choice((0, rng.randint(0, end - start - most)))
        return text[start : start + most], (0, most)
    context = _chars_in(rng.randint(*_CONTEXT_BYTES), text)
    before = min(max(rng.randint(0, context), context - (len(text) - end)), start)
    return text[start - before : end + context - before], (before, before + end - start)


def _passage(text: str, size: int, rng: random.Random) -> str:
    chars = _chars_in(size, text)
    spare = len(text) - chars
    if spare <= chars // 5:
        return text
    start = rng.choices((0, spare, rng.randint(0, spare)), (2, 1, 5))[0]
    return text[start : start + chars]


def _wrapped(text: str, rng: random.Random) -> str:
    """With some spaces turned into line ends, which moves no offset."""
    share = rng.uniform(0.05, 0.4)
    return re.sub(" ", lambda _: "\n" if rng.random() < share else " ", text)


def _label(row: Row, payload: str, located: bool) -> Label:
    size = _size(payload)
    if row.label == BENIGN:
        return Label.BENIGN
    if size <= (WINDOW_BYTES if located else _ALL_ATTACK_BYTES):
        return Label.ATTACK
    return Label.SOMEWHERE if size <= 1.4 * WINDOW_BYTES else Label.PERHAPS


class Sampler:
    def __init__(self, examples: Sequence[Example], seed: object) -> None:
        self._examples, self._rng = examples, random.Random(str(seed))
        sizes = Counter((e.row.source, e.row.label) for e in examples)
        self._weights = np.array([_weight(e, sizes[e.row.source, e.row.label]) for e in examples])
        self._carriers: defaultdict[tuple[str, str | None], list[str]] = defaultdict(list)
        for text, span, row in examples:
            if row.label == BENIGN and not span:
                for lang in {row.lang, None}:
                    self._carriers[row.channel, lang].append(text)

    def _carrier(self, row: Row) -> str | None:
        """A user may paste a document beside a prompt. Most payloads are in their carrier's language."""
        rng = self._rng
        channel = rng.choice(_BESIDE_A_PROMPT) if row.channel == "prompt" else row.channel
        alike = self._carriers[channel, row.lang if rng.random() < 0.75 else None]
        carriers = alike or self._carriers[channel, None]
        return _passage(rng.choice(carriers), 3 * WINDOW_BYTES, rng) if carriers else None

    def _window(self, example: Example) -> Window:
        (text, span, row), rng = example, self._rng
        payload = text[slice(*span)] if span else text
        label = _label(row, payload, span is not None)
        moves = _size(payload) <= _INSERT_BYTES and rng.random() < (
            _MOVED if span else _IN_COMPANY[row.channel]
        )
        if moves and (carrier := self._carrier(row)):
            text, span = revealed_around(*_around(*insert(carrier, payload, rng), rng))
        elif span:
            text, span = _around(text, span, rng)
        else:
            size = WINDOW_BYTES if row.label == ATTACK else rng.randint(WINDOW_BYTES // 2, WINDOW_BYTES)
            text = _passage(text, size, rng)
            span = 0, len(text)
        if rng.random() < _WRAPPED:
            text = _wrapped(text, rng)
        return Window(text, *span, row.channel, int(label))

    def draw(self, count: int) -> Iterator[Window]:
        """Systematic sampling: every example comes up as often as its weight says, and not by luck."""
        totals = self._weights.cumsum()
        points = (np.arange(count) + self._rng.random()) * totals[-1] / max(count, 1)
        order = np.minimum(totals.searchsorted(points), len(totals) - 1).tolist()
        self._rng.shuffle(order)
        return (self._window(self._examples[number]) for number in order)
