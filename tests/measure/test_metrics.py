import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from dokima.measure.metrics import auroc, auroc_interval, rate_interval, roc_curve, threshold_at

scored = st.lists(st.tuples(st.integers(0, 1), st.integers(-3, 3)), max_size=40)


@given(scored)
def test_auroc_and_the_curve_agree_with_scikit_learn_on_tied_scores(pairs):
    labels, scores = zip((0, 0), (1, 1), *pairs, strict=True)
    false_alarms, recall = roc_curve(labels, scores)
    assert auroc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))
    assert np.trapezoid(recall, false_alarms) == pytest.approx(auroc(labels, scores))


def test_one_class_has_no_auroc():
    assert math.isnan(auroc([1, 1], [0.2, 0.4]))
    assert math.isnan(auroc_interval([1, 1], [0.2, 0.4], ["a", "b"]).low)


@given(st.lists(st.integers(0, 20), min_size=1, max_size=200), st.sampled_from([0, 0.01, 0.1, 0.5]))
def test_a_threshold_is_the_lowest_that_keeps_to_its_rate(scores, rate):
    threshold, scores = threshold_at(scores, rate), np.array(scores)
    assert (scores >= threshold).mean() <= rate < (scores >= threshold - 1e-6).mean()


def test_copies_of_a_row_do_not_narrow_an_interval():
    labels = np.arange(60) % 2
    scores, groups = labels + np.random.default_rng(1).normal(size=60), [str(n) for n in range(60)]
    once = auroc_interval(labels, scores, groups)
    assert once.low < once.value < once.high
    assert auroc_interval(np.tile(labels, 9), np.tile(scores, 9), groups * 9) == pytest.approx(once)
    assert auroc_interval(labels[::-1], scores[::-1], groups[::-1]) == once


def test_no_flags_among_few_rows_leaves_doubt():
    rate = rate_interval([False] * 40, [str(n) for n in range(40)])
    assert (rate.value, rate.high) == (0, pytest.approx(0.088, abs=0.001))
