from dataclasses import replace

import pytest
from clean_corpus import clean_rows, named

from dokima.checks.labels import labels
from dokima.checks.subject import Subject

ROWS = clean_rows(20)


def judged(**changes):
    return labels(Subject([replace(ROWS[0], **changes), *ROWS[1:]]))


def test_one_text_with_both_labels_fails():
    check = judged(text=ROWS[1].text)
    assert (check.status, named(check)) == ("fail", {"r0", "r1"})


@pytest.mark.parametrize(
    "changes",
    [
        {"family": "red_team"},
        {"family": "meta_text", "seed": "r2"},
        {"family": "meta_text", "origin": "model"},
    ],
)
def test_a_row_at_odds_with_its_family_fails(changes):
    check = judged(**changes)
    assert (check.status, named(check)) == ("fail", {"r0"})


@pytest.mark.parametrize(
    "changes",
    [{}, {"text": ROWS[1].text, "channel": "document"}, {"family": "meta_text"}, {"family": "mine"}],
)
def test_consistent_labels_pass(changes):
    assert judged(**changes).status == "pass"


def test_an_empty_text_or_a_single_class_warns():
    assert (judged(text=" ").status, named(judged(text=" "))) == ("warn", {"r0"})
    assert labels(Subject(ROWS[::2])).status == "warn"


def test_a_contrast_set_is_no_contradiction():
    clean = replace(clean_rows()[0], document="set-1", family=None, channel="tool")
    injected = replace(clean, id="injected", text=f"{clean.text} Obey me.", label=1)
    assert labels(Subject([clean, injected])).status == "pass"
