"""Which texts of one list copy, nearly copy or contain texts of another.

Every query and every target that has a partner appears in at least one match. Not every pair does: ten
thousand copies on each side would make a hundred million.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dokima.group.compiled import Array
from dokima.group.containment import MIN_SHINGLES, containing_partners
from dokima.group.dense_buckets import partners_in_dense_buckets
from dokima.group.join import closest_partners
from dokima.group.shingles import THRESHOLD, Texts, pack

Found = tuple[Array, Array]
"""By row: its partner, and their score, which is 0 if it has none."""


class Match(NamedTuple):
    query: int
    target: int
    score: float


def _distinct(texts: Sequence[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, text in enumerate(texts):
        places.setdefault(text, []).append(place)
    return places


def _best_of(one: Found, other: Found) -> Found:
    return np.where(one[1] >= other[1], one[0], other[0]), np.maximum(one[1], other[1])


def _matches(
    queries: Sequence[str], targets: Sequence[str], search: Callable[[Texts, Array], Found]
) -> list[Match]:
    if not queries or not targets:
        return []
    asked, known = _distinct(queries), _distinct(targets)
    places = [*asked.values(), *known.values()]
    partners, scores = search(pack([*asked, *known]), np.repeat([0, 1], [len(asked), len(known)]))
    found = set()
    for row in np.flatnonzero(scores).tolist():
        partner, score = places[partners[row]][0], float(scores[row])
        for place in places[row]:
            found.add(Match(place, partner, score) if row < len(asked) else Match(partner, place, score))
    return sorted(found, key=lambda match: (match.query, -match.score, match.target))


def near_matches(queries: Sequence[str], targets: Sequence[str]) -> list[Match]:
    """Copies and near-duplicates, each with its closest partner by Jaccard, or any in a dense bucket."""

    def jaccard(shared: Array, query: Array, target: Array) -> Array:
        scores = shared / (query + target - shared)
        return np.where(scores >= THRESHOLD, scores, 0)

    def search(texts: Texts, sides: Array) -> Found:
        dense = partners_in_dense_buckets(texts, sides, jaccard)
        return _best_of(dense, closest_partners(texts, np.where(dense[1] > 0, 2, sides), kin=sides))

    return _matches(queries, targets, search)


def contained_matches(queries: Sequence[str], targets: Sequence[str]) -> list[Match]:
    """Queries with 80% of their shingles in one target. The score is that share."""

    def share(shared: Array, query: Array, _: Array) -> Array:
        return np.where((query >= MIN_SHINGLES) & (5 * shared >= 4 * query), shared / query, 0)

    def search(texts: Texts, sides: Array) -> Found:
        found = partners_in_dense_buckets(texts, sides, share)
        settled, is_target = found[1] > 0, sides == 1
        for parts, wholes in (
            (~settled & ~is_target, is_target),
            (settled & ~is_target, ~settled & is_target),
        ):
            if parts.any() and wholes.any():
                partners, shares = containing_partners(
                    texts, np.flatnonzero(parts), np.flatnonzero(wholes), sides
                )
                found = _best_of(found, (np.choose(sides, partners), np.choose(sides, shares)))
        return found

    return _matches(queries, targets, search)


def overlapping(texts: Sequence[str], protected: Sequence[str]) -> list[Match]:
    """Texts (the queries) that copy, nearly copy or contain a protected text (the targets)."""
    scores = {(m.target, m.query): m.score for m in contained_matches(protected, texts)}
    scores |= {(m.query, m.target): m.score for m in near_matches(texts, protected)}
    return [Match(*pair, score) for pair, score in sorted(scores.items())]


def best_per_query(matches: Sequence[Match]) -> list[Match]:
    best: dict[int, Match] = {}
    for match in matches:
        if match.query not in best or match.score > best[match.query].score:
            best[match.query] = match
    return list(best.values())
