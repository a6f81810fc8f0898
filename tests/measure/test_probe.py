from dataclasses import replace

from clean_corpus import clean_rows, external_rows

from dokima.measure.metrics import auroc
from dokima.measure.probe import Probe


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
