from dataclasses import replace

import numpy as np
import pytest
from clean_corpus import clean_rows, external_rows
from scipy import sparse
from sklearn.linear_model import SGDClassifier

from dokima.measure.descent import fit_logistic
from dokima.measure.metrics import auroc
from dokima.measure.probe import Probe, features


def test_the_probe_learns_whatever_the_order_of_rows():
    rows, unseen = clean_rows(), external_rows()
    scores = Probe.fit(rows).score(unseen)
    assert auroc([row.label for row in unseen], scores) > 0.95
    assert Probe.fit(rows[::-1]).score(unseen).tolist() == scores.tolist()


def test_the_end_of_a_long_text_counts():
    rows = clean_rows()
    opening = " ".join(row.text for row in rows[0:20:2])
    tails = [" ".join(row.text for row in rows[start:60:2]) for start in (20, 21)]
    benign, attack = Probe.fit(rows).score([replace(rows[0], text=f"{opening} {tail}") for tail in tails])
    assert attack > benign


def test_odd_texts_and_no_texts_are_scored():
    rows = clean_rows(100)
    probe = Probe.fit(rows)
    assert probe.score([]).shape == (0,)
    assert probe.score([replace(rows[0], text=text) for text in ("", "a", "\ud800")]).shape == (3,)


@pytest.mark.parametrize("count", [60, 1000])
def test_the_weights_are_those_of_scikit_learn(count):
    rows = clean_rows(count)
    matrix, labels = features(rows), np.array([row.label ^ (at % 9 == 0) for at, row in enumerate(rows)])
    settings = {"alpha": 0.1 / len(rows), "class_weight": "balanced", "max_iter": 7, "tol": None}
    peer = SGDClassifier(loss="log_loss", random_state=0, **settings).fit(matrix, labels)
    weights, bias = fit_logistic(matrix, labels, 7)
    assert np.abs(np.append(weights - peer.coef_, bias - peer.intercept_)).max() < 0.001


def test_a_texts_features_do_not_depend_on_its_company():
    rows = clean_rows(300)
    texts = ["", "ab", " ".join(row.text for row in rows), "大家早上好", "a"]
    rows += [replace(rows[0], text=text) for text in texts]
    together = features(rows[::-1] + rows)
    assert (together != sparse.vstack([features([row]) for row in rows[::-1] + rows])).nnz == 0
    assert together.getnnz(axis=1)[-5:].tolist() == [0, 3, 1024, 12, 1]
