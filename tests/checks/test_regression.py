from dataclasses import replace

import numpy as np
import pytest

from dokima.checks.regression import regression
from dokima.core.rows import Row
from dokima.measure.scored import Scored

ROWS = [
    Row(f"r{n}", f"text {n}", n % 2, family=f"f{n % 20}", source=f"s{n // 100}", lang=f"l{n % 7}")
    for n in range(1000)
]
LABELS = np.array([row.label for row in ROWS])


def detector(seed, shift=None, rows=ROWS, threshold=1.5):
    """Detectors of any two seeds are equally good, and err on different rows."""
    scores = np.random.default_rng(seed).normal(2 * LABELS) + [shift(row) if shift else 0 for row in rows]
    scored = Scored.of(rows, scores)
    return scored if threshold is None else scored.at(threshold)


@pytest.mark.parametrize("threshold", [1.5, None])
@pytest.mark.parametrize(("trait", "value"), [("family", "f3"), ("source", "s4"), ("lang", "l2")])
def test_one_kind_of_attack_lost_fails_though_the_rest_gain(trait, value, threshold):
    def shift(row):
        return row.label * (-3 if getattr(row, trait) == value else 0.5)

    check = regression(detector(0, threshold=threshold), detector(1, shift, threshold=threshold))
    assert check.status == "fail" and f" {value} (attack)" in check.findings[0].detail
    assert {getattr(ROWS[int(name[1:])], trait) for name in check.findings[0].rows} == {value}


def test_more_false_alarms_fail_and_fewer_pass():
    before, after = detector(0), detector(0, lambda row: 2 * (row.family == "f2"))
    assert "family f2 (benign): false alarms rise" in regression(before, after).findings[0].detail
    assert regression(after, before).status == "pass"


@pytest.mark.parametrize("threshold", [1.5, None])
def test_equally_good_detectors_pass_however_many_slices(threshold):
    pairs = [(detector(n, threshold=threshold), detector(n + 99, threshold=threshold)) for n in range(15)]
    assert [regression(*pair).status for pair in pairs].count("pass") >= 14


def test_near_copies_count_once():
    rows = [replace(row, group="copies") if row.family == "f3" else row for row in ROWS]
    check = regression(detector(0, rows=rows), detector(0, lambda row: -9 * (row.family == "f3"), rows))
    assert check.status == "warn" and "too few groups" in check.summary


def test_worse_ranking_fails_behind_the_same_verdicts():
    before = detector(0)
    shuffled = np.random.default_rng(1).permutation(before.scores)
    assert regression(before, replace(before, scores=shuffled)).figures["worse"][0]["figure"] == "auroc"


def test_external_text_counts_and_its_rows_are_not_named():
    same, worse = detector(0), detector(0, lambda row: -9 * (row.family == "f3"))
    check = regression(same, same, external=(same, worse[::-1]))
    assert check.status == "fail" and check.findings[0].detail.startswith("external family f3")
    assert not any(finding.rows for finding in check.findings)


def test_only_rows_that_both_scored_are_compared():
    holed = detector(0, lambda row: np.nan if row.family == "f3" else 0)
    check = regression(detector(0), holed)
    assert (check.status, check.figures["rows"]) == ("pass", 950)
    assert regression(detector(0), holed[:10]).status == "skipped"
