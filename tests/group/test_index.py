import numba
import numpy as np

from dokima.group.index import MAX_HITS, build_index, find_candidates, hit_counter, hits_of


@numba.njit(_nrt=False)
def search(index, tokens, needed, skip_from, skip_to, counter, hits):
    for member in counter.candidates[: find_candidates(index, tokens, needed, skip_from, skip_to, counter)]:
        hits[member] += hits_of(counter, member)


def test_hits_are_those_of_a_matrix_product():
    """Long lists, counts past the cap, skipped members, and enough rows for the counters to be cleared."""
    rng = np.random.default_rng(0)
    holds = rng.random((200, 1000)) < rng.random((200, 1)) ** 3
    counts, tokens = holds.sum(axis=1), holds.nonzero()[1].astype(np.uint32)
    index, counter = build_index(tokens, counts.cumsum() - counts, counts, 1000), hit_counter(len(holds))
    for _ in range(600):
        asked = np.flatnonzero(rng.random(1000) < rng.random() ** 2).astype(np.uint32)
        needed, (skip_from, skip_to) = rng.integers(1, 20), np.sort(rng.integers(0, 201, 2))
        hits, truth = np.zeros(200, np.int64), holds[:, asked].sum(axis=1)
        search(index, asked, needed, skip_from, skip_to, counter, hits)

        expected = np.where(truth >= needed, np.minimum(truth, MAX_HITS), 0)
        wanted = np.r_[:skip_from, skip_to:200]
        assert (hits[wanted] == expected[wanted]).all()
