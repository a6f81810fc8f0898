"""Fitting what needs no torch: a correction to the linear model over the network's states and the n-grams.

A text is judged by its worst run of tokens, so that is the run that learns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from dokima.core.progress import map_in_threads
from dokima.core.rows import CHANNELS
from dokima.core.sweep import FastTrial
from dokima.detect.network import GRAM_BUCKETS, Linear, SmallNetwork
from dokima.detect.runtime import allowed_threads
from dokima.detect.tokens import Indices, run_means, tokens_of
from dokima.train.table import Label, Window

# The spread that a correction is expected to have, chosen on held-out sources.
_HEAD_SPREAD, _GRAM_SPREAD = 0.5, 6.0
_OWN_SPREAD = 0.5  # of what one channel learns alone, beside what all share
_SHARING = np.vstack([np.ones(len(CHANNELS)), _OWN_SPREAD * np.eye(len(CHANNELS))])
"""By part and channel. The first part is the shared one."""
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


class _Design(NamedTuple):
    """The runs' features. Each weight is the sum of a part that all channels share and a channel's own."""

    states: NDArray[np.float64]
    """With a last column of ones, for the bias."""
    grams: sparse.csr_array
    """A column for each bucket that occurs, and then for each bucket and channel that occur together."""
    used: Indices
    """What each of these columns is, as `part * GRAM_BUCKETS + bucket`."""
    parts: NDArray[np.float64]
    """By run and part: how much that part counts for it."""


def _design(runs: Sequence[Run], trial: FastTrial, seed: int) -> _Design:
    """Scaled by their spreads. Some n-grams are hidden, so that no few carry a verdict."""
    sizes = np.array([run.buckets.size for run in runs])
    values = np.repeat([_GRAM_SPREAD * trial.linear_share / len(run.buckets) for run in runs], sizes)
    values *= (np.random.default_rng(seed).random(len(values)) >= trial.dropout) / (1 - trial.dropout)
    buckets = np.concatenate([run.buckets.ravel() for run in runs])
    shared = sparse.csr_array((values, buckets, np.append(0, sizes.cumsum())), (len(runs), GRAM_BUCKETS))
    parts = _SHARING.T[[run.column for run in runs]]
    grams = sparse.hstack([shared * part[:, None] for part in parts.T], "csr")
    grams.eliminate_zeros()
    used = np.flatnonzero(np.bincount(grams.indices))
    states = np.column_stack([[run.states for run in runs], np.ones(len(runs))])
    return _Design(_HEAD_SPREAD * states, grams[:, used], used, parts)


def _corrected(
    start: Linear, runs: Sequence[Run], bars: NDArray[np.float64], trial: FastTrial, seed: int
) -> Linear:
    """Logistic regression with a normal prior around the starting weights."""
    states, grams, used, parts = _design(runs, trial, seed)
    offsets = np.array(
        [_logits(start, run.states, run.buckets, run.column).mean() - bars[run.column] for run in runs], float
    )
    targets = np.array(
        [expit(at) if run.attack is None else run.attack for run, at in zip(runs, offsets, strict=True)],
        float,
    )
    weights = np.array([run.weight for run in runs])
    stiffness = np.array([_REPLAY_STIFFNESS * (run.attack is None) for run in runs])
    head_size = len(_SHARING) * states.shape[1]

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        heads = flat[:head_size].reshape(len(_SHARING), -1)
        shifts = (states @ heads.T * parts).sum(1) + grams @ flat[head_size:]
        logits = offsets + shifts
        pulls = weights * (expit(logits) - targets) + stiffness * shifts
        slopes = np.append(parts.T * pulls @ states, pulls @ grams)
        misfit = weights @ (np.logaddexp(0, logits) - targets * logits) + stiffness @ shifts**2 / 2
        return misfit + flat @ flat / 2, slopes + flat

    first = np.zeros(head_size + len(used))
    best = minimize(loss, first, jac=True, method="L-BFGS-B", options={"maxiter": _MOST_ITERATIONS}).x
    by_bucket = np.zeros(len(_SHARING) * GRAM_BUCKETS)
    by_bucket[used] = best[head_size:]
    head = _HEAD_SPREAD * _by_channel(best[:head_size])
    changes = head[:-1], head[-1], _GRAM_SPREAD * trial.linear_share * _by_channel(by_bucket)
    return Linear(*((old + change).astype(np.float32) for old, change in zip(start, changes, strict=True)))


def _by_channel(parts: NDArray[np.float64]) -> NDArray[np.float64]:
    """From the parts, end to end, to a column of weights for each channel."""
    return np.asarray(parts.reshape(len(_SHARING), -1).T @ _SHARING)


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

    def runs_of(some: Sequence[Window], what: str) -> Iterator[Run]:
        found = map_in_threads(lambda each: [*_worst_runs(network, each, run)], some, allowed_threads(), what)
        return chain.from_iterable(found)

    with threadpool_limits(1):  # the same weights on any number of cores
        runs = [found._replace(attack=None) for found in runs_of(replay, "Windows replayed")]
        for epoch in range(trial.epochs):
            runs += runs_of(
                windows[epoch :: trial.epochs], f"Windows for the linear model, round {epoch + 1}"
            )
            if runs:
                network = replace(network, linear=_corrected(start, runs, levels, trial, seed))
    return network.linear
