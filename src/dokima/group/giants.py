"""Groups that hold much of a corpus, and what made them so large."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dokima.group.columns import Lineage
from dokima.group.compiled import Array
from dokima.group.shards import Shards
from dokima.group.shingles import THRESHOLD, similarities

_SHARE, _FEWEST_ROWS, _SAMPLED = 0.05, 10, 20
_UNLIKE = 0.4


@dataclass(frozen=True)
class Giant:
    group: str
    rows: int
    cause: str


def find_giants(
    shards: Shards, groups: Sequence[str], roots: Array, text_roots: Array, lineage: Lineage
) -> list[Giant]:
    """`text_roots` are the groups before lineage joined them."""
    sizes = np.bincount(roots)
    large = np.flatnonzero(sizes >= max(_FEWEST_ROWS, _SHARE * len(roots)))
    return [
        Giant(
            groups[root], int(sizes[root]), _cause(shards, np.flatnonzero(roots == root), text_roots, lineage)
        )
        for root in sorted(large.tolist(), key=lambda root: -sizes[root])
    ]


def _cause(shards: Shards, members: Array, text_roots: Array, lineage: Lineage) -> str:
    counts = np.bincount(text_roots[members])
    if 2 * counts.max() <= len(members):
        links = {role: column for role, column in lineage.items() if column and role != "id"}
        rows = members.tolist()
        keys = Counter((role, column[row]) for role, column in links.items() for row in rows if column[row])
        (role, key), count = keys.most_common(1)[0]
        return f'lineage joins unlike texts: {count:,} of them have the {role} "{str(key)[:60]}"'
    cluster = members[text_roots[members] == counts.argmax()]
    sample = np.unique(cluster[np.linspace(0, len(cluster) - 1, _SAMPLED).astype(np.int64)])
    scores = similarities(list(shards.texts(sample)))
    least, first, far = min(scores), sample[0] + 1, sample[np.argmin(scores)] + 1
    if least >= _UNLIKE:
        return f"{'copies of one text' if least == 1 else 'variants of one template'}, such as row {first}"
    return (
        f"a chain of near-copies: each row reaches Jaccard {THRESHOLD} with another, "
        f"but rows {first} and {far} only {least:.2f}"
    )
