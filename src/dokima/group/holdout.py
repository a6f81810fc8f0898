"""Splitting without dropping a row, so that no evaluation row lies inside a train row either.

Joining such rows to their containers would chain much of a corpus into one group. Instead their groups are
kept out of the evaluation splits.
"""

from collections.abc import Mapping

import numpy as np

from dokima.group.compiled import Array
from dokima.group.containment import containing_partners
from dokima.group.shingles import Texts
from dokima.group.splitter import FREE, TRAIN, deal_splits, dealt_first

_SPARE = 1.55  # train shrunk by this leaves 28% of the rows to search, where 20% are to be held out
# A larger group makes a poor sample, and searching it for its own near-copies would be quadratic.
_MOST_ROWS = 1000


def deal_uncontained(
    texts: Texts, group_of: Array, stratum_of: Array, ratios: Mapping[str, float], kept: Array
) -> Array:
    """`deal_splits`, holding out no row that lies inside a train row."""
    kept = _with_new_containers(texts, group_of, kept)
    fit = _fit_for_evaluation(texts, group_of, stratum_of, ratios, kept)
    fixed = np.where(fit | (kept != FREE), kept, TRAIN)
    while True:  # a row that goes to train may contain others in its turn
        splits = deal_splits(group_of, stratum_of, ratios, fixed)
        leaking = inside_train(texts, splits, fixed > TRAIN)
        if not leaking.any():
            return splits
        fixed[np.isin(group_of, group_of[leaking])] = TRAIN


def _with_new_containers(texts: Texts, group_of: Array, kept: Array) -> Array:
    """A new group that contains a held-out row follows it, and so does not force it into train."""
    if not ((kept > TRAIN).any() and (kept == FREE).any()):
        return kept
    held_out, new = np.flatnonzero(kept > TRAIN), np.flatnonzero(kept == FREE)
    partners, shares = containing_partners(texts, held_out, new, group_of)
    parts = np.flatnonzero(shares[0])
    follows = np.full(group_of.max() + 1, FREE)
    np.maximum.at(follows, group_of[partners[0, parts]], kept[parts])
    return np.where(_uncontained(texts, group_of, follows[group_of] != FREE), follows[group_of], kept)


def _fit_for_evaluation(
    texts: Texts, group_of: Array, stratum_of: Array, ratios: Mapping[str, float], kept: Array
) -> Array:
    """By row: whether its group is free to be held out. Enough of each stratum is, if possible.

    Searching for every row would cost several times more. So a draw with some to spare is searched for,
    and more only in strata where too few are left.
    """
    share, free = 1 - ratios["train"] / sum(ratios.values()), kept == FREE
    generous = {**ratios, "train": ratios["train"] / _SPARE}
    large = dealt_first(np.bincount(group_of))[group_of]
    drawn = free & (large | (deal_splits(group_of, stratum_of, generous, kept) != TRAIN))
    fit = _uncontained(texts, group_of, drawn)

    # Two to spare, so that even a tiny stratum can reach both evaluation splits.
    short = np.bincount(stratum_of, fit | (kept > TRAIN)) < share * np.bincount(stratum_of) + 2
    small = np.bincount(group_of)[group_of] <= share * len(group_of)
    more = np.isin(group_of, group_of[short[stratum_of] & small & free & ~drawn])
    fit |= _uncontained(texts, group_of, more)
    return fit


def _uncontained(texts: Texts, group_of: Array, chosen: Array) -> Array:
    """Those of the chosen rows whose group is not huge and has no row inside a row of another group."""
    chosen = chosen & (np.bincount(group_of)[group_of] <= _MOST_ROWS)
    if not chosen.any():
        return chosen
    _, shares = containing_partners(texts, np.flatnonzero(chosen), np.arange(len(group_of)), group_of)
    clear: Array = chosen & ~np.isin(group_of, group_of[shares[0] > 0])
    return clear


def inside_train(texts: Texts, splits: Array, asked: Array) -> Array:
    """Those of the asked evaluation rows that lie inside a train row."""
    if not asked.any():
        return asked
    _, shares = containing_partners(texts, np.flatnonzero(asked), np.flatnonzero(splits == TRAIN), splits)
    inside: Array = shares[0] > 0
    return inside
