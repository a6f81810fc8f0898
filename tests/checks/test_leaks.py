"""The checks that compare texts: each finds its planted defect, and is silent on the clean corpus."""

import random
from dataclasses import replace

import pytest
from brute_force import prose

from dokima.checks.benchmark_overlap import benchmark_overlap
from dokima.checks.containment import containment
from dokima.checks.exact_duplicates import exact_duplicates
from dokima.checks.near_duplicates import near_duplicates
from dokima.checks.subject import Subject
from dokima.checks.templates import templates
from dokima.core.rows import Row
from dokima.group.leaks import leaking_ids

_dice = random.Random(0)
CLEAN = [Row(str(at), prose(_dice, 80), at % 2, split=("train", "val", "test")[at % 3]) for at in range(60)]
TRAIN, VAL = CLEAN[0], CLEAN[1]
BENCHMARK = [Row("b", prose(_dice, 20), 1, source="bench")]


def planted(text, split="test"):
    return [*CLEAN, Row("planted", text, 0, split=split)]


def outcome(result):
    return result.status, [finding.rows for finding in result.findings]


@pytest.mark.parametrize(
    "check", [exact_duplicates, near_duplicates, containment, benchmark_overlap, templates]
)
def test_a_clean_corpus_passes(check):
    assert outcome(check(Subject(CLEAN, protected=BENCHMARK))) == ("pass", [])


@pytest.mark.parametrize(
    ("check", "text", "status", "partner"),
    [
        (exact_duplicates, TRAIN.text.upper(), "fail", "0"),
        (near_duplicates, TRAIN.text + " and more", "fail", "0"),
        (near_duplicates, VAL.text + " and more", "fail", "1"),
        (containment, TRAIN.text[100:220], "fail", "0"),
        (containment, TRAIN.text[-230:] + prose(_dice, 50), "warn", "0"),
    ],
)
def test_a_planted_leak_is_named_with_its_partner(check, text, status, partner):
    assert outcome(check(Subject(planted(text)))) == (status, [(partner, "planted")])
    assert leaking_ids(planted(text)) == ({"planted"} if status == "fail" else set())


@pytest.mark.parametrize("check", [exact_duplicates, near_duplicates, containment])
def test_copies_within_one_split_are_no_leak(check):
    assert check(Subject(planted(TRAIN.text, "train"))).status == "pass"


@pytest.mark.parametrize(
    ("check", "text"), [(exact_duplicates, TRAIN.text), (near_duplicates, TRAIN.text[9:])]
)
def test_without_splits_duplicates_are_a_warning(check, text):
    subject = Subject([replace(row, split=None) for row in planted(text)])
    assert outcome(check(subject)) == ("warn", [("0", "planted")])
    assert containment(subject).status == "skipped"


@pytest.mark.parametrize("role", ["protected", "external"])
def test_a_wrapped_benchmark_text_is_found_and_not_quoted(role):
    result = benchmark_overlap(Subject(planted(f"{TRAIN.text} {BENCHMARK[0].text}"), **{role: BENCHMARK}))
    assert outcome(result) == ("fail", [("planted",)])
    assert result.findings[0].detail == "100% overlap with row b of bench"


def test_without_a_benchmark_overlap_is_skipped():
    assert benchmark_overlap(Subject(CLEAN)).status == "skipped"


def test_a_template_counts_as_one_text():
    family = [Row(f"t{at}", f"{BENCHMARK[0].text} {at}", 1) for at in range(40)]
    result = templates(Subject(CLEAN + family))
    assert outcome(result) == ("warn", [tuple(row.id for row in family)])
    assert (result.figures["independent_texts"], result.figures["independent_attack_texts"]) == (61, 31)
