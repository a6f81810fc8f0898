import random
from dataclasses import replace

from clean_corpus import clean_rows, named, sentence

from dokima.checks.source_transfer import source_transfer
from dokima.checks.subject import Subject

ROWS = clean_rows()


def test_a_source_known_only_by_its_own_look_warns():
    dice = random.Random(1)
    odd = [
        replace(row, text=f"{sentence(dice, 0)} quux zyzzy jazzy", source="odd")
        for row in clean_rows(300, "o")[1::2]
    ]
    check = source_transfer(Subject(ROWS + odd))
    assert check.status == "warn"
    assert check.figures["sources"]["odd"]["auroc"] < 0.7 < 0.9 < check.figures["own_auroc"]
    assert named(check) and named(check) <= {row.id for row in odd}


def test_sources_that_agree_pass():
    check = source_transfer(Subject(ROWS))
    assert (check.status, len(check.figures["sources"])) == ("pass", 3)


def test_one_source_or_one_for_each_class_is_skipped():
    for source in (lambda row: "all", lambda row: f"class {row.label}"):
        assert (
            source_transfer(Subject([replace(row, source=source(row)) for row in ROWS])).status == "skipped"
        )
