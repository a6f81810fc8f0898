"""How likely each label is to be wrong, from the opinions of models that never saw it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dokima.core.hashing import fraction
from dokima.core.rows import Row
from dokima.measure.metrics import Floats
from dokima.measure.probe import Probe

# Of a class. The floor keeps a ranking in a corpus that looks clean; near a half, the classes would swap.
_NOISE_RANGE, _USUAL_NOISE = (1e-4, 0.4), 0.02
_PENALTY = 0.05  # on the opinions' weights, which would grow without end where the classes part cleanly


def fold_positions(rows: Sequence[Row]) -> Floats:
    """A number in [0, 1) for each row. Copies share theirs, as do a planted row and its clean twin.

    Across folds, a copy would vouch for a wrong label, and a twin would accuse a right one.
    """
    texts = {row.id: row.text for row in rows}
    return np.array([fraction(texts.get(row.carrier or "", row.text)) for row in rows])


def out_of_fold(matrix: Any, labels: NDArray[np.int64], positions: Floats, folds: int) -> Floats:
    """The probe's logit for each row, from a fit on the other folds. It is 0 where they lack a class."""
    fold_of, logits = (positions * folds).astype(int), np.zeros(len(labels))
    for fold in np.unique(fold_of):
        held = fold_of == fold
        if len(set(labels[~held])) > 1:
            probe = Probe.fit_features(matrix[~held], labels[~held].tolist())
            logits[held] = probe.score_features(matrix[held])
    return logits


def error_probabilities(opinions: Sequence[Floats], labels: NDArray[np.int64]) -> Floats:
    """For each row, the probability that its label is wrong. Opinions are logits, higher for attacks.

    The true class is taken to be logistic in the opinions, and each class to be mislabelled at a rate of
    its own. Both are fitted together by maximum likelihood. So a row on which the opinions are unsure
    counts as hard and not as wrong, and an opinion that says nothing about these labels gets no weight.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    def likelihoods(fitted: Floats) -> tuple[Floats, Floats]:
        noise, bias, weights = fitted[:2], fitted[2], fitted[3:]
        logits = bias + sum(weight * opinion for weight, opinion in zip(weights, opinions, strict=True))
        toward_label = np.where(labels, logits, -logits)
        return expit(toward_label) * (1 - noise[labels]), expit(-toward_label) * noise[1 - labels]

    def loss(fitted: Floats) -> float:
        right, wrong = likelihoods(fitted)
        return float(_PENALTY * np.sum(fitted[3:] ** 2) - np.log(right + wrong).sum())

    start = [_USUAL_NOISE, _USUAL_NOISE, 0, *[1 / len(opinions)] * len(opinions)]
    bounds = [_NOISE_RANGE, _NOISE_RANGE, (None, None), *[(0, None)] * len(opinions)]
    right, wrong = likelihoods(minimize(loss, start, bounds=bounds, method="L-BFGS-B").x)
    return wrong / (right + wrong)
