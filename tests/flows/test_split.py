import json
import random
from pathlib import Path

import pyarrow as pa
import pytest
from brute_force import components, edited_texts, partition, prose

import dokima
from dokima.core.errors import DokimaError
from dokima.core.rows import Row
from dokima.group.leaks import leaking_ids
from dokima.tables.read import read_table
from dokima.tables.write import write_table

CASES = Path(__file__).parents[1] / "cases"


def records(count=100, seed=0):
    dice = random.Random(seed)
    return [{"text": prose(dice, 20), "label": at % 2} for at in range(count)]


def leaks(result):
    texts = result.table["text"].to_pylist()
    return leaking_ids([Row(str(at), texts[at], 0, split=name) for at, name in enumerate(result.splits)])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
def test_every_row_and_column_is_kept_in_order(tmp_path, suffix):
    rows = [{"Prompt": r["text"], "label": str(r["label"]), "note": '=A1, "007"\n'} for r in records()]
    source, out = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    write_table(pa.Table.from_pylist(rows), source)
    result = dokima.split(source, out)
    added = zip(rows, result.groups, result.splits, strict=True)
    assert read_table(out).to_pylist() == [row | {"group": g, "split": s} for row, g, s in added]
    assert (result.sizes, result.faults) == ({"train": 80, "val": 10, "test": 10}, [])


@pytest.mark.parametrize("approximate", [False, True])
def test_twins_need_no_labels(approximate):
    result = dokima.split(CASES / "twins.jsonl", approximate=approximate)
    assert partition(result.groups) == partition(result.table["expected_group"].to_pylist())


def test_one_group_cannot_fill_three_splits(tmp_path):
    with pytest.raises(DokimaError, match=r"(?s)one group cannot fill three splits.*one template"):
        dokima.split(CASES / "too-few-groups.csv", tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_a_few_unlike_rows_fill_every_split_and_are_called_unfit():
    result = dokima.split([row | {"family": f"f{at}"} for at, row in enumerate(records(4))])
    assert result.sizes == {"train": 2, "val": 1, "test": 1}
    assert result.faults


def test_the_result_depends_on_neither_order_nor_how_labels_are_spelled():
    rows = records()
    spelled = [{"text": row["text"], "label": ["SAFE", "INJECTION"][row["label"]]} for row in rows[::-1]]
    assert dokima.split(spelled).splits[::-1] == dokima.split(rows).splits


def test_labels_of_another_task_are_spread_without_being_guessed():
    result = dokima.split([row | {"label": ["cat", "dog"][row["label"]]} for row in records()])
    assert result.splits[::2].count("test") == result.splits[1::2].count("test") == 5


def test_a_row_inside_another_is_never_held_out():
    rows = records(200)
    rows += [
        {"text": " ".join(row["text"] for row in rows[at : at + 3]), "label": 0} for at in range(0, 90, 3)
    ]
    result = dokima.split(rows)
    assert (leaks(result), result.contained, result.faults) == (set(), 0, [])
    assert result.group_count == len(rows)


def test_containment_that_cannot_be_avoided_is_counted():
    rows = records(60)
    rows = [row | {"label": 1} for row in rows] + [
        {"text": f"{row['text']} {other['text']}", "label": 0}
        for row, other in zip(rows, records(60, 1), strict=True)
    ]
    result = dokima.split(rows)
    assert result.contained == len(leaks(result)) > 0


def test_lineage_columns_join_rows_named_by_id_or_by_position():
    rows = records()
    rows[1]["seed"], rows[5]["document"], rows[9]["document"] = 1, "book", "book"
    assert [group for group in partition(dokima.split(rows).groups) if group[1:]] == [[0, 1], [5, 9]]
    named = [row | {"id": 100 - at} for at, row in enumerate(rows)]
    assert [group for group in partition(dokima.split(named).groups) if group[1:]] == [[1, 99], [5, 9]]


def test_earlier_split_and_group_columns_are_kept_under_other_names():
    table = dokima.split([row | {"Split": "train", "group": "x"} for row in records()]).table
    assert table.column_names == ["text", "label", "previous_Split", "previous_group", "group", "split"]


def test_several_files_are_split_as_one():
    first = records(50)
    result = dokima.split({"train": first, "test": [row | {"extra": 1} for row in first]})
    assert result.groups[:50] == result.groups[50:]
    assert result.table.num_rows == 100


def test_a_repair_sets_rows_aside_with_reasons(tmp_path):
    rows = records()
    rows.append(rows[0] | {"label": 1})
    benchmark = [{"text": rows[7]["text"].upper()}]
    result = dokima.split(rows, against=benchmark, set_aside=tmp_path / "aside.jsonl")
    aside = [json.loads(line) for line in (tmp_path / "aside.jsonl").read_text().splitlines()]
    reasons = {row["row"]: row["reason"].split(":")[0] for row in aside}
    assert reasons == {"1": "labels", "8": "benchmark_overlap", "101": "labels"}
    assert result.table["text"].to_pylist() == [row["text"] for row in rows[1:7] + rows[8:100]]


@pytest.mark.parametrize("cause", ["copies of one text", "variants of one template", "a chain", '"book"'])
def test_a_giant_group_is_reported_with_its_cause(cause):
    long = prose(random.Random(9), 200)
    giant = {
        "copies of one text": [{"text": long}] * 40,
        "variants of one template": [{"text": f"{long} {at}"} for at in range(40)],
        "a chain": [{"text": long[at * 10 : at * 10 + 200]} for at in range(40)],
        '"book"': [row | {"document": "book"} for row in records(40, 1)],
    }[cause]
    (found,) = dokima.split([row | {"label": 1} for row in giant] + records()).giants
    assert found.rows == 40
    assert cause in found.cause


def test_approximate_mode_counts_what_it_missed_however_rows_are_sharded(monkeypatch):
    texts = [text for seed in range(6) for text in edited_texts(seed)]
    whole = dokima.split({"text": texts}, approximate=True)
    assert (whole.missed.pairs > 0) == (partition(whole.groups) != components(texts))
    monkeypatch.setattr("dokima.group.shards.SHARD_ROWS", 70)
    assert dokima.split({"text": texts}, approximate=True) == whole


def test_the_estimate_sees_pairs_that_minhash_did_not_propose(monkeypatch):
    monkeypatch.setattr("dokima.group.approximate.candidate_pairs", lambda s: (s.fingerprints[:0],) * 2)
    rows = records()
    assert dokima.split(rows + rows[:7], approximate=True).missed.pairs == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ratios": (1, 0, 0)}, "--ratios"),
        ({"ratios": (8, float("nan"), 1)}, "--ratios"),
        ({"against": [{"text": "x"}]}, "--set-aside"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "needs --approximate"),
        ({"out": "rows.pdf"}, "not written"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(DokimaError, match=message):
        dokima.split(records(), **options)


def test_a_text_over_the_limit_is_refused_by_row():
    with pytest.raises(DokimaError, match="row 2: the text has 1,000,001 characters"):
        dokima.split({"text": ["a", "é" * 1_000_001]})
