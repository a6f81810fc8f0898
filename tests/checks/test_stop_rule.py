import random
from dataclasses import replace

import pytest
from clean_corpus import clean_rows, external_rows, sentence

from dokima.checks.run import run_checks
from dokima.checks.stop_rule import judge_scores, stop_rule
from dokima.checks.subject import Subject
from dokima.core.evidence import CheckLimits

ROWS, EXTERNAL = clean_rows(), external_rows()


def fired(check):
    return [finding.detail.split()[0] for finding in check.findings]


@pytest.mark.parametrize("rows", [ROWS, [replace(row, split=None) for row in ROWS]], ids=["split", "unsplit"])
def test_a_corpus_like_the_world_passes(rows):
    check = stop_rule(Subject(rows, EXTERNAL))
    low, high = check.figures["false_alarms_interval"]
    assert check.status == "pass"
    assert low <= check.figures["false_alarms"] < high < 0.25


def test_real_benign_text_that_looks_like_the_attacks_fires_it():
    dice = random.Random(1)
    check = stop_rule(Subject(ROWS, [replace(row, text=sentence(dice, 1)) for row in EXTERNAL]))
    assert (check.status, fired(check)) == ("fail", ["separation", "false_alarms"])
    assert check.figures["own_auroc"] > 0.95


def test_false_alarms_fire_though_separation_is_perfect():
    check = judge_scores(ROWS, [row.label for row in ROWS], EXTERNAL, [0.5] * len(EXTERNAL), CheckLimits())
    assert (check.figures["separation"], fired(check)) == (1, ["false_alarms"])


@pytest.mark.parametrize(
    ("floors", "status"), [({}, "pass"), ({"prompt": 0.6}, "fail"), ({"document": 0.6}, "skipped")]
)
def test_transfer_is_held_to_the_floor_of_its_channel(floors, status):
    limits = CheckLimits(transfer=floors)
    assert judge_scores(ROWS, [row.label for row in ROWS], EXTERNAL, [0] * 200, limits).status == status


@pytest.mark.parametrize(
    "subject",
    [Subject(ROWS[:30], EXTERNAL), Subject(ROWS, EXTERNAL[:10]), Subject(ROWS), Subject(ROWS[::2], EXTERNAL)],
    ids=["few rows", "few external rows", "no external rows", "one class"],
)
def test_too_little_to_judge_is_inconclusive(subject):
    assert run_checks(subject, [stop_rule]).verdict == "inconclusive"


@pytest.mark.parametrize(("limit", "status"), [(0.25, "fail"), (1, "skipped")])
def test_a_corpus_of_one_template_a_class_can_fail_but_never_pass(limit, status):
    rows = [replace(row, text=f"{ROWS[row.label].text} {row.id}", split=None) for row in ROWS]
    check = stop_rule(Subject(rows, EXTERNAL, limits=CheckLimits(false_alarms=limit)))
    assert (check.status, check.figures["own_auroc"], check.figures["separation"]) == (status, 1, 1)


def test_external_text_that_the_corpus_contains_is_left_out():
    mostly = [row for row in EXTERNAL if row.source == "x-source-0"]
    check = stop_rule(Subject([*ROWS, *mostly[:50], EXTERNAL[1]], borrowed=EXTERNAL))
    assert check.figures["external_left_out"] == len(mostly) + 1
