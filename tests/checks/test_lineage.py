from dataclasses import replace

import pytest
from clean_corpus import clean_rows, named

from dokima.checks.lineage import lineage
from dokima.checks.subject import Subject


def judged(changes):
    return lineage(Subject([replace(row, **changes.get(row.id, {})) for row in clean_rows(20)]))


@pytest.mark.parametrize(
    "changes",
    [
        {"r4": {"seed": "r0"}},
        {"r4": {"carrier": "r0"}},
        {"r0": {"document": "book"}, "r4": {"document": "book"}},
        {"r0": {"seed": "absent"}, "r4": {"seed": "absent"}},
    ],
)
def test_kin_in_two_splits_fail(changes):
    check = judged(changes)
    assert (check.status, named(check)) == ("fail", {"r0", "r4"})


def test_kin_in_one_split_pass():
    assert (
        judged({"r1": {"seed": "r0", "carrier": "r2", "document": "d"}, "r2": {"document": "d"}}).status
        == "pass"
    )


def test_a_file_that_records_no_lineage_is_not_passed():
    assert judged({}).status == "skipped"
