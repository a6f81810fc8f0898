"""Splitting without dropping a row, so that no evaluation row lies inside a train row either.

Joining such rows to their containers would chain much of a corpus into one group. Instead their groups are
kept out of the evaluation splits.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from dokima.group.compiled import Array
from dokima.group.containment import containing_partners
from dokima.group.shingles import Texts
from dokima.group.splitter import assign_splits

_SPARE = 1.4


def unfit_for_evaluation(
    texts: Texts, roots: Array, groups: Sequence[str], strata: Sequence[Hashable], share: float, seed: int
) -> Array:
    """By row: whether its group must go to train, leaving at least `share` of each stratum if possible.

    Searching for every row would cost several times more. So a draw with some to spare is searched for,
    and the rest only in strata where too few are left.
    """
    wanted = min(_SPARE * share, 1)
    draw = assign_splits(groups, strata, {"train": 1 - wanted, "drawn": wanted}, seed)
    drawn = np.fromiter((split == "drawn" for split in draw), bool, len(draw))
    fit = _uncontained(texts, roots, drawn)

    left = Counter(strata[row] for row in np.flatnonzero(fit).tolist())
    short = {stratum for stratum, total in Counter(strata).items() if left[stratum] < share * total + 2}
    if short:
        needy = np.fromiter((stratum in short for stratum in strata), bool, len(strata))
        small = np.bincount(roots)[roots] <= share * len(roots)
        fit |= _uncontained(texts, roots, np.isin(roots, roots[needy & small & ~drawn]))
    return ~fit


def _uncontained(texts: Texts, roots: Array, chosen: Array) -> Array:
    """Those of the chosen rows whose group has no row inside a row of another group."""
    if not chosen.any():
        return chosen
    _, shares = containing_partners(texts, np.flatnonzero(chosen), np.arange(len(roots)), roots)
    clear: Array = chosen & ~np.isin(roots, roots[shares[0] > 0])
    return clear


def count_contained(texts: Texts, splits: Sequence[str]) -> int:
    """How many evaluation rows lie inside a train row."""
    held_out = np.fromiter((split != "train" for split in splits), np.int64, len(splits))
    _, shares = containing_partners(texts, np.flatnonzero(held_out), np.flatnonzero(1 - held_out), held_out)
    return int(np.count_nonzero(shares[0]))
