from dataclasses import replace

import pytest
from clean_corpus import clean_rows, named

from dokima.checks import label_noise as module
from dokima.checks.label_noise import label_noise
from dokima.checks.subject import Subject
from dokima.core.hashing import fraction


def flip(rows, every):
    return [replace(row, label=row.label ^ (at % every == 0)) for at, row in enumerate(rows)]


def test_a_clean_corpus_passes():
    result = label_noise(Subject(clean_rows()))
    assert result.status == "pass"
    assert result.figures["wrong_share"] < 0.005


@pytest.mark.parametrize("every", [9, 25])
def test_the_share_of_flipped_labels_is_estimated_and_they_are_named(every):
    rows = flip(clean_rows(), every)
    result = label_noise(Subject(rows))
    assert result.status == "warn"
    assert result.figures["wrong_share"] == pytest.approx(1 / every, rel=0.2)
    assert len(named(result) ^ {row.id for row in rows[::every]}) <= 0.2 * len(rows) / every
    assert label_noise(Subject(rows[::-1])) == result


def test_labels_that_cannot_be_learnt_are_not_judged():
    rows = [replace(row, label=int(fraction(row.id) < 0.5)) for row in clean_rows()]
    assert label_noise(Subject(rows)).status == "skipped"
    assert label_noise(Subject(clean_rows(30))).status == "skipped"


def test_it_says_when_it_sampled(monkeypatch):
    monkeypatch.setattr(module, "_MOST_ROWS", 300)
    assert "sample of 300 rows" in label_noise(Subject(clean_rows())).summary
