"""What the detectors, and a probe fitted to the other rows, think of each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dokima.checks.suspects import fold_positions, out_of_fold
from dokima.core.progress import track
from dokima.core.rows import Row
from dokima.detect.detector import Detector
from dokima.detect.verdict import Verdict
from dokima.measure.metrics import Floats
from dokima.measure.probe import features
from dokima.text.passages import ends_of

_BLOCK_ROWS, _FOLDS = 20_000, 10
_STYLE_CHARS, _STYLE_COLUMNS = 1000, 2**17
_SUREST = 10.0  # a logit; a rule's match scores 1, which has none


@dataclass(frozen=True)
class Opinion:
    name: str
    verdicts: Sequence[Verdict]
    logits: Floats
    """Measured from the threshold, so positive for what the detector blocks."""


def ask(name: str, detector: Detector, rows: Sequence[Row]) -> Opinion:
    """A chat has the verdict of the text that comes nearest to its threshold, or furthest past it."""
    by_row = [row.pieces or ((row.text, row.channel),) for row in rows]
    found = detector.scan_each(piece for pieces in by_row for piece in pieces)
    verdicts = [
        max(islice(found, len(pieces)), key=_past_threshold)
        for pieces in track(by_row, f"Rows scanned with {name}")
    ]
    return Opinion(name, verdicts, np.clip(list(map(_past_threshold, verdicts)), -_SUREST, _SUREST))


def _past_threshold(verdict: Verdict) -> float:
    from scipy.special import logit

    return _SUREST if verdict.rule else float(logit(verdict.score) - logit(min(verdict.threshold, 1 - 1e-9)))


def neighbours_say(rows: Sequence[Row], labels: NDArray[np.int64]) -> Floats:
    """Each row's logit from a probe that learnt the other rows' labels."""
    logits = np.zeros(len(rows))
    for block, positions in _blocks(fold_positions(rows)):
        logits[block] = out_of_fold(
            _rich_features([rows[at] for at in block]), labels[block], positions, _FOLDS
        )
    return logits


def _blocks(positions: Floats) -> Iterator[tuple[NDArray[np.intp], Floats]]:
    """Even samples that are judged apart, which bounds memory; each with positions that span [0, 1) again."""
    count = -(-len(positions) // _BLOCK_ROWS)
    within, block_of = np.modf(positions * count)
    order = np.argsort(positions, kind="stable")
    for number in track(np.unique(block_of), "Blocks of rows compared"):
        block = order[block_of[order] == number]
        yield block, within[block]


def _rich_features(rows: Sequence[Row]) -> Any:
    """The probe's n-grams, with words, and the capitals and punctuation that short n-grams show."""
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    ends = [ends_of(row.text, _STYLE_CHARS // 2) for row in rows]
    counting = {"n_features": _STYLE_COLUMNS, "alternate_sign": False, "norm": None, "dtype": np.float32}
    style = HashingVectorizer(analyzer="char", ngram_range=(1, 3), lowercase=False, **counting)
    words = HashingVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), **counting)
    views = [TfidfTransformer().fit_transform(features(rows))]
    views += [TfidfTransformer(sublinear_tf=True).fit_transform(v.transform(ends)) for v in (style, words)]
    return (hstack(views, format="csr") / len(views) ** 0.5).astype(np.float32)
