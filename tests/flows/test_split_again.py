import random

import pytest
from brute_force import prose

import dokima
from dokima.core.errors import DokimaError
from dokima.core.rows import Row
from dokima.group.leaks import leaking_ids
from dokima.group.previous import read_previous


def records(count, seed=0):
    dice = random.Random(seed)
    return [{"text": prose(dice, 20), "label": at % 2} for at in range(count)]


def moves(before, after):
    return {
        at: new for at, (old, new) in enumerate(zip(before.splits, after.splits, strict=False)) if old != new
    }


def leaks(result):
    texts = result.table["text"].to_pylist()
    return leaking_ids([Row(str(at), texts[at], 0, split=name) for at, name in enumerate(result.splits)])


@pytest.mark.parametrize("approximate", [False, True])
def test_new_rows_and_new_twins_move_few_old_rows(approximate):
    rows = records(2000)
    more = rows + records(10, 1) + [row | {"text": row["text"] + " so"} for row in rows[:10]]
    before, after = (dokima.split(data, approximate=approximate) for data in (rows, more))
    assert len(moves(before, after)) <= 0.01 * len(rows)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("approximate", [False, True])
def test_kept_rows_stay_whatever_the_seed_and_however_many_are_added(tmp_path, suffix, approximate):
    old = tmp_path / f"old.{suffix}"
    before = dokima.split(records(200), old)
    after = dokima.split(records(200) + records(300, 1), keep=old, seed=5, approximate=approximate)
    assert (moves(before, after), after.kept, after.moved) == ({}, 200, 0)
    assert after.sizes == {"train": 400, "val": 50, "test": 50}


def test_only_a_row_that_a_new_one_ties_to_train_moves():
    rows = [row | {"id": f"r{at}"} for at, row in enumerate(records(200))]
    before = dokima.split(rows)
    train, test = before.splits.index("train"), before.splits.index("test")
    bridge = {"text": rows[test]["text"] + " so", "label": 0, "id": "new", "seed": f"r{train}"}
    after = dokima.split([*rows, bridge], keep=before.table)
    assert (moves(before, after), after.moved, leaks(after)) == ({test: "train"}, 1, set())


def test_a_new_row_that_contains_held_out_ones_leaks_none():
    rows = records(200)
    before = dokima.split(rows)
    val, test = before.splits.index("val"), before.splits.index("test")
    pages = [{"text": f"{rows[at]['text']} {prose(random.Random(at), 60)}", "label": 0} for at in (val, test)]
    after = dokima.split(rows + pages, keep=before.table)
    assert (moves(before, after), after.splits[200:], leaks(after)) == ({}, ["val", "test"], set())


def test_a_leak_in_the_old_split_is_not_kept():
    rows = records(200)
    rows.append({"text": f"{rows[0]['text']} {prose(random.Random(1), 60)}", "label": 0})
    after = dokima.split(rows, keep=[rows[0] | {"split": "test"}, rows[-1] | {"split": "train"}])
    assert (after.splits[0], after.moved, leaks(after)) == ("train", 1, set())


def test_an_edited_text_keeps_its_split():
    rows = records(200)
    before = dokima.split(rows)
    after = dokima.split([row | {"text": row["text"] + " so"} for row in rows], keep=before.table, seed=1)
    assert after.splits == before.splits


def test_rows_with_a_blank_split_are_new(tmp_path):
    splits = ["Train"] * 40 + ["validation"] * 5 + ["test"] * 5 + [""] * 50
    rows = [row | {"split": split} for row, split in zip(records(100), splits, strict=True)]
    after = dokima.split(rows, keep=rows)
    assert (after.kept, after.moved, after.sizes) == (50, 0, {"train": 80, "val": 10, "test": 10})


@pytest.mark.parametrize(
    ("cell", "ratios", "message"),
    [
        ({}, (8, 1, 1), "no split to keep"),
        ({"split": "fold3"}, (8, 1, 1), "fold3"),
        ({"split": "val"}, (8, 0, 2), "ratio is 0"),
    ],
)
def test_a_split_that_cannot_be_kept_is_refused(cell, ratios, message):
    with pytest.raises(DokimaError, match=message):
        dokima.split(records(50), keep=[row | cell for row in records(5)], ratios=ratios)


@pytest.mark.parametrize("blank", ["NA", "nan", "NULL"])
def test_a_blank_as_r_or_a_database_writes_it_is_a_new_row(blank):
    assert read_previous([{"text": "old", "split": "Dev"}, {"text": "new", "split": blank}]) == {"old": "val"}
