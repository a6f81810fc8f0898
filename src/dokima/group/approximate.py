"""Grouping by MinHash alone, over shards. Every merge is verified, but some pairs are never proposed.

Each stage is a plain function of one or two shards, so `run` may be `map` or a cluster's map. Only
signatures and row numbers come back from it, and the result does not depend on how rows are sharded.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dokima.core.progress import log, track
from dokima.group.compiled import Array
from dokima.group.join import closest_partners
from dokima.group.minhash import Signatures, candidate_pairs, sign, verified_roots
from dokima.group.shards import Shard, Shards
from dokima.group.shingles import pack
from dokima.group.union_find import joined

Run = Callable[..., Iterable[Any]]
_SAMPLE_ROWS = 5000


@dataclass(frozen=True)
class Missed:
    """What an exact search for a sample of the rows says of the pairs that MinHash missed."""

    sampled_rows: int
    sampled_with_twin: int
    """Sampled rows with a near-duplicate in another group."""
    pairs: int
    """Scaled to all rows, counting for each only the pair with its closest twin."""
    pairs_at_most: int
    """An upper bound at about 95%."""


def _sign(shard: Shard) -> Signatures:
    return sign(pack(shard.texts()))


def _verify(one: Shard, other: Shard, ones: Array, others: Array) -> tuple[Array, Array]:
    """Rows to join, which connect all of these pairs that are real."""
    rows, places = np.unique(np.concatenate([ones, others]), return_inverse=True)
    shards = Shards([one] if one.start == other.start else [one, other])
    roots = verified_roots(pack(shards.texts(rows)), places[: len(ones)], places[len(ones) :])
    return rows, rows[roots]


def approximate_roots(shards: Shards, run: Run) -> tuple[Array, Array]:
    """Each row's root and fingerprint."""
    signatures = Signatures.empty(shards.rows)
    for shard, found in zip(shards, track(run(_sign, shards), "Shards signed", len(shards)), strict=True):
        signatures.keys[:, shard.start : shard.stop] = found.keys
        signatures.fingerprints[shard.start : shard.stop] = found.fingerprints
    ones, others = candidate_pairs(signatures)
    log.info("Verifying %s pairs", f"{len(ones):,}")

    # Pairs are verified in batches, one for each two shards that hold their rows.
    homes = shards.home_of(ones) * len(shards) + shards.home_of(others)
    order = np.argsort(homes, kind="stable")
    batches = np.split(order, np.flatnonzero(np.diff(homes[order])) + 1) if len(order) else []
    verified = run(
        _verify,
        [shards[homes[batch[0]] // len(shards)] for batch in batches],
        [shards[homes[batch[0]] % len(shards)] for batch in batches],
        [ones[batch] for batch in batches],
        [others[batch] for batch in batches],
    )
    links = [np.zeros((2, 0), np.int64), *track(verified, "Pairs of shards verified", len(batches))]
    return joined(np.arange(shards.rows), *np.hstack(links)), signatures.fingerprints


def _find_twins(shard: Shard, roots: Array, sample: Sequence[str], sample_roots: Array) -> Array:
    sides = np.repeat([0, 1], [len(sample), len(roots)])
    _, scores = closest_partners(pack([*sample, *shard.texts()]), sides, np.append(sample_roots, roots))
    return scores[: len(sample)] > 0


def estimate_missed(shards: Shards, roots: Array, run: Run) -> Missed:
    count = min(_SAMPLE_ROWS, shards.rows)
    rows = np.sort(np.random.default_rng(0).choice(shards.rows, count, replace=False))
    own_roots, sample = [roots[shard.start : shard.stop] for shard in shards], list(shards.texts(rows))
    found = run(_find_twins, shards, own_roots, [sample] * len(shards), [roots[rows]] * len(shards))
    twins = int(np.any(list(track(found, "Shards searched for missed pairs", len(shards))), axis=0).sum())
    # A count of rare events is Poisson. A pair has two ends, and either may be sampled.
    most = twins if count == shards.rows else twins + 2 * math.sqrt(twins) + 3
    return Missed(count, twins, *(math.ceil(n * shards.rows / count / 2) for n in (twins, most)))
