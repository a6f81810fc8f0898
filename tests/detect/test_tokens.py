import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dokima.detect.tokens import Tokens, aligned, overlapping_windows, run_means


@given(st.integers(0, 400), st.integers(1, 60), st.integers(0, 59))
def test_the_answered_parts_tile_the_tokens_and_lie_within_their_windows(count, size, overlap):
    found = list(overlapping_windows(count, size, min(overlap, size - 1)))
    assert [at for _, part in found for at in range(count)[part]] == list(range(count))
    assert all(w.start <= p.start and p.stop <= w.stop <= w.start + size for w, p in found)


def test_a_token_is_answered_with_context_on_both_sides():
    inner = list(overlapping_windows(300, 80, 24))[1:-1]
    assert all(part.start - window.start >= 12 <= window.stop - part.stop for window, part in inner)


def test_a_text_shorter_than_a_run_is_one_run():
    assert run_means(np.array([1.0, 2, 6]), 8).tolist() == [3]
    assert run_means(np.array([1.0, 3, 7]), 2).tolist() == [2, 5]


def test_logits_carry_over_to_other_tokens_by_position():
    finer = Tokens(np.zeros(4), np.array([0, 2, 5, 9]), np.array([2, 4, 8, 12]))
    assert aligned(np.array([10, 20]), np.array([4, 8]), finer).tolist() == [10, 10, 20, 20]
