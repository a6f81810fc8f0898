"""Splitting without dropping a row, so that no evaluation row lies inside a train row either.

Joining such rows to their containers would chain much of a corpus into one group. Instead their groups are
kept out of the evaluation splits.
"""

from collections.abc import Sequence

import numpy as np

from dokima.group.compiled import Array
from dokima.group.containment import containing_partners
from dokima.group.shingles import Texts
from dokima.group.splitter import deal_splits

_SPARE = 1.4
# A larger group makes a poor sample, and searching it for its own near-copies would be quadratic.
_MOST_ROWS = 1000


def unfit_for_evaluation(texts: Texts, group_of: Array, stratum_of: Array, share: float) -> Array:
    """By row: whether its group must go to train, leaving at least `share` of each stratum if possible.

    Searching for every row would cost several times more. So a draw with some to spare is searched for,
    and more only in strata where too few are left.
    """
    wanted = min(_SPARE * share, 1)
    draw = deal_splits(group_of, stratum_of, {"train": 1 - wanted, "drawn": wanted})
    drawn = np.fromiter((split == "drawn" for split in draw), bool, len(draw))
    fit = _uncontained(texts, group_of, drawn)

    # Two to spare, so that even a tiny stratum can reach both evaluation splits.
    short = np.bincount(stratum_of, fit) < share * np.bincount(stratum_of) + 2
    small = np.bincount(group_of)[group_of] <= share * len(group_of)
    more = np.isin(group_of, group_of[short[stratum_of] & small & ~drawn])
    unfit: Array = ~(fit | _uncontained(texts, group_of, more))
    return unfit


def _uncontained(texts: Texts, group_of: Array, chosen: Array) -> Array:
    """Those of the chosen rows whose group is not huge and has no row inside a row of another group."""
    chosen = chosen & (np.bincount(group_of)[group_of] <= _MOST_ROWS)
    if not chosen.any():
        return chosen
    _, shares = containing_partners(texts, np.flatnonzero(chosen), np.arange(len(group_of)), group_of)
    clear: Array = chosen & ~np.isin(group_of, group_of[shares[0] > 0])
    return clear


def count_contained(texts: Texts, splits: Sequence[str]) -> int:
    """How many evaluation rows lie inside a train row."""
    held_out = np.fromiter((split != "train" for split in splits), np.int64, len(splits))
    _, shares = containing_partners(texts, np.flatnonzero(held_out), np.flatnonzero(1 - held_out), held_out)
    return int(np.count_nonzero(shares[0]))
