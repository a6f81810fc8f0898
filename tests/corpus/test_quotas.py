from collections import Counter

import pytest

from dokima.core.blueprint import Family
from dokima.core.rows import Row
from dokima.corpus.quotas import Trimmer, check_quotas, length_bin


def rows_of(source, count, origin="natural", label=1, text="x"):
    return [Row(f"{source}{at}", text, label, "plain", source=source, origin=origin) for at in range(count)]


ROWS = rows_of("big", 100, "template") + rows_of("middle", 30) + rows_of("small", 10)


@pytest.mark.parametrize(
    ("quota", "expected"),
    [
        (Family(max=60), {"big": 25, "middle": 25, "small": 10}),
        (Family(max_source_share=0.5), {"big": 40, "middle": 30, "small": 10}),
        (Family(min_natural_share=0.5), {"big": 40, "middle": 30, "small": 10}),
    ],
)
def test_the_largest_source_gives_way_until_the_quota_is_met(quota, expected):
    families = {"plain": quota}
    assert check_quotas(ROWS, families).status == "fail"
    unwanted = Trimmer(ROWS, 0).over_quota(families, True)
    kept = [row for row in ROWS if row.id not in unwanted]
    assert Counter(row.source for row in kept) == expected
    assert check_quotas(kept, families).status == "pass"
    assert unwanted == Trimmer(ROWS[::-1], 0).over_quota(families, True)


def test_a_shortfall_says_what_to_change():
    assert "140 rows and needs 200: add sources" in check_quotas(ROWS, {"plain": Family(min=200)}).summary


def test_a_parent_is_never_trimmed():
    rows = [*rows_of("a", 5), Row("child", "x", 1, "plain", source="a", seed="a3")]
    assert "a3" not in Trimmer(rows, 0).over_quota({"plain": Family(max=0)}, True)


def test_a_length_that_one_class_owns_is_cut_back():
    rows = rows_of("a", 300) + rows_of("b", 300, label=0) + rows_of("long", 200, label=0, text="x" * 99)
    unwanted = Trimmer(rows, 0).unbalanced(length_bin, 2)
    assert len(unwanted) == 140 and all(id_.startswith("long") for id_ in unwanted)
