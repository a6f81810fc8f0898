"""Fitting what needs no torch: a correction to the linear model over the network's states and the n-grams.

A text is judged by its worst run of tokens, so that is the run that learns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from dokima.core.progress import track
from dokima.core.rows import CHANNELS
from dokima.core.sweep import FastTrial
from dokima.detect.network import GRAM_BUCKETS, Linear, SmallNetwork
from dokima.detect.tokens import Indices, run_means, tokens_of
from dokima.train.table import Label, Window

# The spread that a correction is expected to have, chosen on held-out sources.
_HEAD_SPREAD, _GRAM_SPREAD = 0.5, 6.0
_OWN_SPREAD = 0.5  # of what one channel learns alone, beside what all share
# The logistic loss is flat far from the bar, so a replayed run is also held to its logit by a spring.
_REPLAY_STIFFNESS = 0.1
_DOUBTFUL_WEIGHT = 0.2
_MOST_ITERATIONS = 100


class Run(NamedTuple):
    states: NDArray[np.float32]
    """Their mean over the run."""
    buckets: Indices
    """One row for each token."""
    column: int
    attack: bool | None
    """None for a run that is to keep the logit that it has."""
    weight: float


def _logits(
    linear: Linear, states: NDArray[np.float32], buckets: Indices, column: int
) -> NDArray[np.float32]:
    return np.asarray(
        states @ linear.head[:, column] + linear.bias[column] + linear.grams[buckets, column].sum(-1)
    )


def _worst_runs(network: SmallNetwork, window: Window, length: int) -> Iterator[Run]:
    """The hottest run of the payload, if there is one, and the hottest of the benign rest."""
    tokens, column = tokens_of(network.tokenizer, window.text), CHANNELS.index(window.channel)
    if not len(tokens.ids):
        return
    states, buckets = network.features(tokens.ids)
    means = run_means(_logits(network.linear, states, buckets, column), length)
    shares = run_means(window.inside(tokens) & (window.label != Label.BENIGN), length)
    weight = window.weight * (_DOUBTFUL_WEIGHT if window.label == Label.PERHAPS else 1)
    for attack, eligible in ((True, (shares > 0) & (shares == shares.max())), (False, shares == 0)):
        if eligible.any():
            first = int(np.where(eligible, means, -np.inf).argmax())
            run = slice(first, first + length)
            yield Run(states[run].mean(0), buckets[run].copy(), column, attack, weight)


def _design(runs: Sequence[Run], trial: FastTrial, seed: int) -> tuple[sparse.csr_array, NDArray[np.float64]]:
    """Each run's features, and their spreads. Some n-grams are hidden, so that no few carry a verdict."""
    sizes = np.array([run.buckets.size for run in runs])
    values = np.repeat([1 / len(run.buckets) for run in runs], sizes)
    values *= (np.random.default_rng(seed).random(len(values)) >= trial.dropout) / (1 - trial.dropout)
    buckets = np.concatenate([run.buckets.ravel() for run in runs])
    grams = sparse.csr_array((values, buckets, np.append(0, sizes.cumsum())), (len(runs), GRAM_BUCKETS))
    states = np.array([run.states for run in runs])
    spreads = np.repeat(
        [_HEAD_SPREAD, _GRAM_SPREAD * trial.linear_share], [states.shape[1] + 1, GRAM_BUCKETS]
    )
    return sparse.hstack([sparse.csr_array(states), np.ones((len(runs), 1)), grams], "csr"), spreads


def _corrected(
    start: Linear, runs: Sequence[Run], bars: NDArray[np.float64], trial: FastTrial, seed: int
) -> Linear:
    """Logistic regression with a normal prior around the starting weights."""
    design, spreads = _design(runs, trial, seed)
    used = np.unique(design.indices)
    design, spreads = design[:, used], spreads[used, None]
    offsets = np.array([start.grams[r.buckets, r.column].sum(1).mean() for r in runs], float)
    offsets += [
        run.states @ start.head[:, run.column] + start.bias[run.column] - bars[run.column] for run in runs
    ]
    targets = np.array(
        [expit(at) if run.attack is None else run.attack for run, at in zip(runs, offsets, strict=True)],
        float,
    )
    weights = np.array([run.weight for run in runs])
    stiffness = np.array([_REPLAY_STIFFNESS * (run.attack is None) for run in runs])
    own = np.eye(len(CHANNELS))[[run.column for run in runs]]
    sharing = np.vstack([np.ones(len(CHANNELS)), _OWN_SPREAD * np.eye(len(CHANNELS))])

    def correction(flat: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(flat.reshape(len(used), -1) @ sharing * spreads)

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        shifts = (design @ correction(flat) * own).sum(1)
        logits = offsets + shifts
        pulls = weights * (expit(logits) - targets) + stiffness * shifts
        slopes = design.T @ (own * pulls[:, None])
        misfit = weights @ (np.logaddexp(0, logits) - targets * logits) + stiffness @ shifts**2 / 2
        return misfit + flat @ flat / 2, (slopes * spreads @ sharing.T).ravel() + flat

    first = np.zeros(len(used) * len(sharing))
    best = minimize(loss, first, jac=True, method="L-BFGS-B", options={"maxiter": _MOST_ITERATIONS}).x
    stacked = np.vstack([start.head, start.bias, start.grams])
    stacked[used] += correction(best)
    width = len(start.head)
    return Linear(stacked[:width], stacked[width], stacked[width + 1 :])


def fit_linear(
    network: SmallNetwork,
    windows: Sequence[Window],
    run: int,
    trial: FastTrial,
    seed: int,
    bars: ArrayLike = 0.0,
    replay: Sequence[Window] = (),
) -> Linear:
    """Each round finds the worst runs of further windows, and fits on all that were found so far.

    `bars` is each channel's logit between benign and attack. The `replay` windows hold on to their logits.
    """
    levels = np.zeros(len(CHANNELS)) + np.asarray(bars, float)
    start = network.linear
    runs = [
        found._replace(attack=None)
        for window in track(replay, "Windows replayed")
        for found in _worst_runs(network, window, run)
    ]
    with threadpool_limits(1):  # the same weights on any number of cores
        for epoch in range(trial.epochs):
            some = track(windows[epoch :: trial.epochs], f"Windows for the linear model, round {epoch + 1}")
            runs += (found for window in some for found in _worst_runs(network, window, run))
            if runs:
                network = replace(network, linear=_corrected(start, runs, levels, trial, seed))
    return network.linear
