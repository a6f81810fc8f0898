import random
from collections import Counter
from itertools import product

import pytest
from brute_force import edited_texts, jaccard, shingles
from hypothesis import given
from hypothesis import strategies as st

from dokima.core.rows import Row
from dokima.group.groups import group_rows
from dokima.group.splitter import assign_splits, split_faults

RATIOS = {"train": 0.8, "val": 0.1, "test": 0.1}
seeds = st.integers(0, 10**6)


def clustered(seed, count=600):
    dice = random.Random(seed)
    rows = []
    for group in range(count):
        label = int(dice.random() < 0.3)
        rows += [(f"g{group}", (label, dice.choice("abc")))] * min(int(dice.paretovariate(1.5)), 40)
    return [group for group, _ in rows], [stratum for _, stratum in rows]


@given(seeds)
def test_brute_force_finds_no_twin_across_splits(seed):
    texts = edited_texts(seed)
    groups = group_rows([Row(str(at), text, 0) for at, text in enumerate(texts)])
    rows = list(zip(assign_splits(groups, [0] * len(texts), RATIOS, seed), map(shingles, texts), strict=True))
    assert all(jaccard(one, other) < 0.7 for (a, one), (b, other) in product(rows, rows) if a < b)


@given(seeds)
def test_groups_stay_whole_and_every_stratum_keeps_the_ratios(seed):
    groups, strata = clustered(seed)
    splits = assign_splits(groups, strata, RATIOS, seed)
    assert len(set(zip(groups, splits, strict=True))) == len(set(groups))
    counts = Counter(zip(strata, splits, strict=True))
    for (stratum, total), (split, ratio) in product(Counter(strata).items(), RATIOS.items()):
        assert abs(counts[stratum, split] - ratio * total) <= 3


@given(st.integers(1, 5), st.lists(st.integers(0, 1), min_size=1, max_size=8))
def test_equal_groups_are_split_soundly_whenever_brute_force_can(size, classes):
    ratios = {"train": 0.6, "val": 0.2, "test": 0.2}
    numbers = [at for at in range(len(classes)) for _ in range(size)]
    labels = [classes[at] for at in numbers]
    possible = any(
        not split_faults([choice[at] for at in numbers], labels, ratios)
        for choice in product(ratios, repeat=len(classes))
    )
    splits = assign_splits([str(at) for at in numbers], labels, ratios, 0)
    assert (not split_faults(splits, labels, ratios)) == possible


def test_the_seed_decides_and_the_order_does_not():
    groups, strata = clustered(0)
    splits = assign_splits(groups, strata, RATIOS, 1)
    assert assign_splits(groups[::-1], strata[::-1], RATIOS, 1) == splits[::-1]
    assert assign_splits(groups, strata, RATIOS, 2) != splits


def test_a_group_too_large_for_evaluation_goes_to_train():
    groups = ["giant"] * 300 + [str(at) for at in range(700)]
    splits = assign_splits(groups, [0] * 1000, RATIOS, 0)
    assert set(splits[:300]) == {"train"}
    assert Counter(splits) == {"train": 800, "val": 100, "test": 100}


def test_a_rare_class_reaches_every_split():
    labels = [1] * 3 + [0] * 97
    splits = assign_splits([str(at) for at in range(100)], labels, RATIOS, 0)
    assert sorted(splits[:3]) == ["test", "train", "val"]


def test_a_split_with_no_share_gets_no_rows_and_is_no_fault():
    ratios = {"train": 0.8, "val": 0, "test": 0.2}
    splits = assign_splits([str(at) for at in range(50)], [0] * 50, ratios, 0)
    assert Counter(splits) == {"train": 40, "test": 10}
    assert split_faults(splits, [0] * 50, ratios) == []


@pytest.mark.parametrize(
    ("val", "fault"),
    [([0, 1], "val gets 2 of 92 rows, but should get 9.2."), ([0] * 10, "val gets no attack row.")],
)
def test_faults_name_the_split(val, fault):
    splits = ["train"] * 80 + ["test"] * 10 + ["val"] * len(val)
    assert split_faults(splits, [0, 1] * 45 + val, RATIOS) == [fault]


def test_a_giant_group_does_not_push_a_whole_class_out_of_train():
    groups, labels = ["giant"] * 850 + [str(at) for at in range(150)], [1] * 850 + [0] * 150
    assert assign_splits(groups, labels, RATIOS, 0)[850:].count("train") >= 58


def moved_share(before, after):
    return sum(old != new for old, new in zip(before, after, strict=False)) / len(before)


@pytest.mark.parametrize("addition", ["alike", "one stratum", "one group", "a new stratum"])
@given(seed=seeds)
def test_one_percent_more_rows_move_at_most_three_percent(addition, seed):
    groups, strata = clustered(seed, 1500)
    dice, count = random.Random(seed), len(groups) // 100
    new_groups = ["new" if addition == "one group" else f"new{at}" for at in range(count)]
    new_strata = {"alike": dice.sample(strata, count), "a new stratum": [(1, "z")] * count}
    more = groups + new_groups, strata + new_strata.get(addition, strata[:1] * count)
    assert (
        moved_share(assign_splits(groups, strata, RATIOS, seed), assign_splits(*more, RATIOS, seed)) <= 0.03
    )


def test_groups_that_span_strata_keep_the_ratios_of_each():
    groups = [str(at) for at in range(3000)] + [str(at) for at in range(600) for _ in range(2)]
    strata = ["plain"] * 1500 + ["benign"] * 1500 + ["paraphrase", "multilingual"] * 600
    counts = Counter(zip(strata, assign_splits(groups, strata, RATIOS, 0), strict=True))
    for (stratum, total), (split, ratio) in product(Counter(strata).items(), RATIOS.items()):
        assert counts[stratum, split] == pytest.approx(ratio * total, rel=0.2)


def test_new_rows_make_up_what_the_kept_ones_lack():
    kept = ["train"] * 70 + ["test"] * 10 + [None] * 20
    splits = assign_splits([str(at) for at in range(100)], [0] * 100, RATIOS, 0, kept)
    assert splits[:80] == kept[:80]
    assert Counter(splits) == {"train": 80, "val": 10, "test": 10}


def test_a_corpus_of_templates_seldom_swaps_them_about():
    shares = []
    for seed in range(20):
        dice = random.Random(seed)
        rows = [(f"g{at}", at % 12) for at in range(150) for _ in range(dice.randint(5, 60))]
        more = rows + [
            (f"new{at}", stratum) for at, (_, stratum) in enumerate(dice.sample(rows, len(rows) // 100))
        ]
        before, after = (assign_splits(*zip(*each, strict=True), RATIOS, seed) for each in (rows, more))
        assert not split_faults(before, [stratum % 2 for _, stratum in rows], RATIOS)
        shares.append(moved_share(before, after))
    assert max(shares) <= 0.03
