from dokima.core.spans import merged, spliced


def test_spans_that_touch_or_lie_within_the_gap_become_one():
    spans = [(8, 9), (0, 4), (1, 2), (4, 6)]
    assert merged(spans) == ((0, 6), (8, 9))
    assert merged(spans, gap=2) == ((0, 9),)


def test_replacements_may_stand_at_both_ends_and_side_by_side():
    assert spliced("abcdef", [(0, 1), (1, 2), (4, 6)], ["X", "", "YZ!"]) == "XcdYZ!"
    assert spliced("abc", [], []) == "abc"
