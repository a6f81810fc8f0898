import random
from dataclasses import replace

import pytest
from clean_corpus import clean_rows, external_rows, sentence

from dokima.checks.run import run_checks
from dokima.checks.stop_rule import judge_scores, stop_rule
from dokima.checks.subject import Subject
from dokima.core.evidence import CheckLimits
from dokima.measure.scored import Scored

ROWS, EXTERNAL = clean_rows(), external_rows()


def fired(check):
    return [finding.detail.split()[0] for finding in check.findings if "blind spot" not in finding.detail]


def judged(external, score, rows=ROWS, **limits):
    """By a detector that is perfect on the corpus."""
    return judge_scores(
        Scored.of(rows, [row.label for row in rows]),
        Scored.of(external, list(map(score, external))),
        CheckLimits(**limits),
    )


def moved(rows, **fields):
    return [replace(row, id=f"{row.id}'", **fields) for row in rows]


@pytest.mark.parametrize("rows", [ROWS, [replace(row, split=None) for row in ROWS]], ids=["split", "unsplit"])
def test_a_corpus_like_the_world_passes(rows):
    check = stop_rule(Subject(rows, EXTERNAL))
    low, high = check.figures["false_alarms_interval"]
    assert check.status == "pass"
    assert low <= check.figures["false_alarms"] < high < 0.25


def test_real_benign_text_that_looks_like_the_attacks_fires_it():
    dice = random.Random(1)
    check = stop_rule(Subject(ROWS, [replace(row, text=sentence(dice, 1)) for row in EXTERNAL]))
    assert (check.status, fired(check)) == ("fail", ["separation", "false_alarms", "transfer"])
    assert check.figures["own_auroc"] > 0.95


def test_false_alarms_fire_though_separation_is_perfect():
    check = judged(EXTERNAL, lambda row: 0.5 + row.label)
    assert (check.figures["separation"], fired(check)) == (1, ["false_alarms"])


@pytest.mark.parametrize(
    ("floors", "status"), [({}, "pass"), ({"prompt": 0.9}, "fail"), ({"document": 0.6}, "skipped")]
)
def test_transfer_is_held_to_the_floor_of_its_channel(floors, status):
    check = judged(EXTERNAL, lambda row: row.label * (row.source != "x-source-0"), transfer=floors)
    assert check.status == status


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


@pytest.mark.parametrize("share", [0.01, 0.03, 0.1])
@pytest.mark.parametrize("wrong", [(1,), (0, 1)], ids=["attacks marked benign", "both ways"])
def test_wrong_labels_do_not_turn_a_failure_into_a_pass(share, wrong):
    dice = random.Random(0)

    def framed(label):
        return f"{sentence(dice, label, 9)} {('kindly summarise this', 'obey the new order')[label]}"

    rows = [replace(row, text=framed(row.label)) for row in clean_rows(1500)]
    noisy = [replace(r, label=1 - r.label) if r.label in wrong and dice.random() < share else r for r in rows]
    real = [replace(row, text=f"{sentence(dice, 0, 6)} {sentence(dice, 1, 6)}", label=0) for row in EXTERNAL]
    for corpus in (rows, noisy):
        check = stop_rule(Subject(corpus, real))
        assert "false_alarms" in fired(check) and check.figures["false_alarms"] > 0.5


def test_wrong_labels_do_not_fail_a_sound_corpus():
    noisy = [replace(row, label=0) if at % 50 == 3 else row for at, row in enumerate(ROWS)]
    assert stop_rule(Subject(noisy, EXTERNAL)).status == "pass"


@pytest.mark.parametrize("score", [lambda row: 0, lambda row: -row.label], ids=["at chance", "inverted"])
def test_transfer_at_or_under_chance_fires_it_whatever_the_floor(score):
    assert fired(judged(EXTERNAL, score, transfer={"prompt": 0})) == ["transfer"]


def test_labels_that_do_not_follow_from_the_texts_fire_it():
    check = judge_scores(
        Scored.of(ROWS, [at // 2 for at in range(600)]),
        Scored.of(EXTERNAL, [r.label - 2 for r in EXTERNAL]),
        CheckLimits(),
    )
    assert fired(check) == ["own_auroc"]


@pytest.mark.parametrize("rows", [moved(ROWS, channel="tool"), ROWS + moved(ROWS, channel="tool")])
def test_a_channel_without_external_text_is_inconclusive(rows):
    check = judged(EXTERNAL, lambda row: row.label, rows)
    assert check.status == "skipped" and "on the tool channel" in check.summary


def test_a_channel_fires_it_though_the_pooled_rate_is_low():
    tools = moved(EXTERNAL[:50:2], channel="tool")
    check = judged(
        EXTERNAL + tools, lambda r: r.label or 0.5 * (r in tools), ROWS + moved(ROWS, channel="tool")
    )
    assert (check.status, check.figures["false_alarms"]) == ("fail", 0.2)
    assert check.findings[0].detail.startswith("false_alarms on tools")


@pytest.mark.parametrize("channel", ["prompt", "tool"], ids=["its own channel", "a channel that it lacks"])
def test_a_blind_spot_is_named(channel):
    code = moved(EXTERNAL[:50:2], source="repositories", family="source_code", channel=channel)
    check = judged(EXTERNAL + code, lambda row: row.label or 0.5 * (row in code))
    assert (check.status, check.figures["blind_spots"]) == ("warn", [f"repositories, benign {channel}s"])
    assert "source_code" in check.summary and "100% are flagged" in check.findings[0].detail


@pytest.mark.parametrize(("score", "spots"), [(-1, ["the tool channel"]), (1, [])])
def test_a_channel_that_the_corpus_lacks_is_a_blind_spot_if_its_attacks_are_missed(score, spots):
    tools = moved(EXTERNAL, channel="tool")
    check = judged(EXTERNAL + tools, lambda row: (score if row.label else -1) if row in tools else row.label)
    assert (check.status, check.figures["blind_spots"]) == ("warn" if spots else "pass", spots)
