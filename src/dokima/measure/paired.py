"""Whether one detector does worse than another on the same rows. A group of near-copies counts once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dokima.measure.metrics import Floats, variance_of_sum
from dokima.measure.scored import FEWEST_GROUPS, Scored


class Significance(NamedTuple):
    p: float
    """The chance of so bad a result, if the second detector were as good as the first."""
    least_p: float
    """The lowest `p` that so few groups could have given."""


def sign_test(losses: ArrayLike, groups: Sequence[str]) -> Significance:
    """Exact: the groups that got worse against those that got better. A row's loss is negative for a gain."""
    from scipy.special import bdtrc

    net = np.bincount(np.unique(groups, return_inverse=True)[1], np.asarray(losses, float))
    worse, changed = np.count_nonzero(net > 0), np.count_nonzero(net)
    return Significance(float(bdtrc(worse - 1, changed, 0.5)) if worse else 1.0, 0.5**changed)


def placements(scored: Scored) -> Floats:
    """The share of the other class that each row is rightly ranked against. Either class's mean is AUROC."""
    shares = np.empty(len(scored))
    for side in (scored.is_attack, ~scored.is_attack):
        others, own = np.sort(scored.scores[~side]), scored.scores[side]
        below_and_tied = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        shares[side] = below_and_tied / (2 * len(others))
    return np.where(scored.is_attack, shares, 1 - shares)


def auroc_test(before: Scored, after: Scored) -> Significance:
    """DeLong's paired test, with the variance summed by group. The rows must hold both classes."""
    from scipy.special import stdtr

    attack, group = before.is_attack, np.unique(before.groups, return_inverse=True)[1]
    group_count = min(len(np.unique(group[side])) for side in (attack, ~attack))
    if group_count < FEWEST_GROUPS:
        return Significance(1.0, 1.0)
    losses = placements(before) - placements(after)
    fall = float(losses[attack].mean())
    influence = (losses - fall) / np.where(attack, attack.sum(), (~attack).sum())
    variance = variance_of_sum(influence, group, group_count)
    # If every group moves alike the variance is 0, yet a few coin tosses may all fall one way.
    least_p = 0.5**group_count
    p = float(stdtr(group_count - 1, -fall / math.sqrt(variance))) if variance else float(fall <= 0)
    return Significance(max(p, least_p), least_p)


def corrected_level(tests: Sequence[Significance], level: float) -> float:
    """The `p` that each test must reach for the chance of any false finding to be at most `level`.

    This is Bonferroni's, with Tarone's refinement: a test too small ever to reach it takes no share.
    """
    rising = sorted(test.least_p for test in tests)
    shares = 1
    while shares < len(rising) and rising[shares] <= level / shares:
        shares += 1
    return level / shares
