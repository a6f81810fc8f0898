import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from dokima.core.rows import Row
from dokima.diagnose.figures import compare, measure
from dokima.measure.scored import Scored


def rows_of(labels, copies=1):
    return [Row(str(at), "", int(label), group=str(at // copies)) for at, label in enumerate(labels)]


def judged(rows, scores):
    return Scored.of(rows, scores).at(0.5)


def sample(count):
    labels = np.arange(count) % 2
    return labels, np.random.default_rng(1).normal(2 * labels)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_figures_agree_with_scikit_learn_even_with_ties(decimals):
    labels, scores = sample(2400)
    scores = scores.round(decimals)
    figures = measure(judged(rows_of(labels), scores))
    alarms, recall, _ = roc_curve(labels, scores, drop_intermediate=False)
    assert figures["auroc"].value == pytest.approx(roc_auc_score(labels, scores))
    assert figures["recall_at_1_percent"].value == pytest.approx(recall[alarms <= 0.01].max())
    assert figures["recall_at_0_1_percent"].value == pytest.approx(recall[alarms <= 0.001].max())
    assert all(each.low < each.value < each.high for each in figures.values())


def test_a_rate_too_fine_for_the_sample_is_not_given():
    labels, scores = sample(400)
    figures = measure(judged(rows_of(labels), scores))
    assert figures["recall_at_1_percent"] and figures["recall_at_0_1_percent"] is None


def test_copies_of_a_row_do_not_narrow_the_interval():
    labels, scores = sample(100)
    once = measure(judged(rows_of(labels), scores))["auroc"]
    often = measure(judged(rows_of(labels.repeat(10), 10), scores.repeat(10)))["auroc"]
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.25)


def test_a_handful_of_groups_gives_no_false_certainty():
    labels, scores = sample(100)
    assert measure(judged(rows_of(labels, 50), scores))["auroc"][1:] == (0, 1)


def test_pairing_sees_a_gain_that_lies_within_either_detectors_interval():
    labels, scores = sample(400)
    rows, better = rows_of(labels), scores + 0.1 * labels
    gap = compare(("a", "b"), judged(rows, scores), judged(rows, better)).differences["auroc"]
    alone = measure(judged(rows, scores))["auroc"]
    assert gap.value == pytest.approx(roc_auc_score(labels, better) - alone.value)
    assert 0 < gap.low < gap.high < alone.high - alone.value


def test_a_comparison_uses_only_rows_that_both_scored():
    labels, scores = sample(400)
    holed = np.where(np.arange(400) < 50, np.nan, scores)
    comparison = compare(("a", "b"), judged(rows_of(labels), scores), judged(rows_of(labels), holed))
    assert (comparison.rows, comparison.differences["auroc"]) == (350, (0, 0, 0))
    assert "do not tell" in comparison.summary
