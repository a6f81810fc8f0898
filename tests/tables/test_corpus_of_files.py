"""Several files are one corpus, and none of them goes unread."""

import json
import logging
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from brute_force import partition

import dokima
from dokima import DokimaError
from dokima.group.distributed import open_shards
from dokima.tables.folders import list_files
from dokima.tables.read import read_table
from dokima.tables.rows import ReadOptions, read_rows

CASES = Path(__file__).parents[1] / "cases"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with pa.output_stream(folder / name) as file:  # it packs by the suffix
            file.write(content.encode())
    return folder


def lines(header, start, count=20, row="{text},{label}"):
    """Rows whose texts have nothing in common."""
    numbers = enumerate(range(start, start + count), 1)
    body = (row.format(text=f"{(at + 7) ** 31:x}", label=at % 2, n=n) for n, at in numbers)
    return "\n".join([header, *body])


@pytest.mark.parametrize("header", ["prompt,is_injection", "Text,Label", "userPrompt,class"])
def test_columns_of_other_names_are_joined(tmp_path, header):
    write(tmp_path, {"a.csv": lines("text,label", 0), "b.csv": lines(header, 20)})
    table = dokima.split(tmp_path).table
    assert table.column_names == ["text", "label", "group", "split"]
    assert len(set(table["text"].to_pylist())) == 40
    assert set(table["label"].to_pylist()) == {"0", "1"}


def test_a_usual_name_that_means_something_else_in_another_file_is_kept_apart(tmp_path):
    write(tmp_path, {"a.csv": lines("prompt,label", 0), "b.csv": lines("text,prompt", 20, row="{text},sys")})
    table = dokima.split(tmp_path).table
    assert len(set(table["text"].to_pylist())) == 40


def test_the_text_column_is_for_the_files_that_have_it(tmp_path):
    write(tmp_path, {"a.csv": "said,label\none,0", "b.csv": "text,label\ntwo,1"})
    assert [row.text for row in read_rows(tmp_path, ReadOptions("said"))] == ["one", "two"]
    with pytest.raises(DokimaError, match='no "sadi" column'):
        read_rows(tmp_path, ReadOptions("sadi"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"text": "one", "label": 0}\n\ufeff{"Prompt": "two", "Label": 1}'),
        ("a.csv", "text,label,prompt,is_attack\none,0,,\n,,two,true"),
    ],
)
def test_files_that_were_already_joined_lose_no_text(tmp_path, name, content):
    rows = read_rows(write(tmp_path, {name: content}))
    assert [(row.text, row.label) for row in rows] == [("one", 0), ("two", 1)]


def test_a_record_without_a_text_is_named():
    with pytest.raises(DokimaError, match="row 2: there is no 'text'"):
        dokima.split([{"text": "one"}, {"said": "two"}])


@pytest.mark.parametrize("id_column", ["id", "number"])
def test_ids_that_repeat_across_files_join_no_groups(tmp_path, id_column):
    header, row = f"{id_column},text,label,seed", "{n},{text},{label},"
    files = {name: lines(header, start, row=row) + "3" for name, start in (("in/a.csv", 0), ("in/b.csv", 20))}
    result = dokima.split(write(tmp_path, files) / "in", out := tmp_path / "out.csv")
    assert [group for group in partition(result.groups) if group[1:]] == [[2, 19], [22, 39]]
    assert partition(dokima.split(out).groups) == partition(result.groups)


def test_a_seed_in_another_file_is_found_unless_it_could_be_in_two(tmp_path):
    write(tmp_path, {"a.csv": "id,text,label\n1,x,0\n2,y,0", "b.csv": "id,text,label,seed\n1,z,0,2"})
    assert read_rows(tmp_path)[2].seed == "a.csv:2"
    with pytest.raises(DokimaError, match="each have a row of that id"):
        read_rows(write(tmp_path, {"c.csv": "id,text,label\n2,w,0"}))


def test_a_blank_as_r_writes_it_ties_no_rows():
    rows = read_rows({"text": ["NA", "b"], "label": [0, 1], "document": ["NA", "NULL"]})
    assert [(row.text, row.document) for row in rows] == [("NA", None), ("b", None)]


@pytest.mark.parametrize("name", ["test.csv.gz", "test.csv.zst", "test.csv.bz2"])
def test_a_leak_in_a_packed_file_is_found(tmp_path, name):
    write(tmp_path, {"train.csv": lines("text,label", 0, 9), name: lines("text,label", 8, 2)})
    assert dokima.audit(tmp_path).checks["exact_duplicates"].status == "fail"


def test_a_packed_file_that_is_cut_short_is_refused(tmp_path):
    path = write(tmp_path, {"a.csv.gz": lines("text,label", 0, 500)}) / "a.csv.gz"
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(DokimaError, match="not a whole gzip"):
        read_table(path)


def test_partitions_give_their_columns(tmp_path):
    assert sorted(row.split for row in read_rows(CASES / "partitioned")) == ["test"] * 4 + ["train"] * 8
    assert dokima.audit(CASES / "partitioned").checks["exact_duplicates"].status == "fail"
    table = pa.table({"text": ["a", "b"], "label": [0, 1], "source": ["x/y z", None]})
    pq.write_to_dataset(table, root := tmp_path / "seed=1", ["label", "source"])
    assert [(row.label, row.source, row.seed) for row in read_rows(root)] == [
        (0, "x/y z", None),
        (1, None, None),
    ]


@pytest.mark.parametrize("name", ["test.txt", "more/test.xls", "test.csv.xz", "test.zip", "test"])
def test_a_file_that_cannot_be_read_stops_the_run_by_name(tmp_path, name):
    write(tmp_path, {"train.csv": lines("text,label", 0), name: "x"})
    with pytest.raises(DokimaError, match=f"cannot be read: .*{name}"):
        dokima.audit(tmp_path)


@pytest.mark.parametrize("name", ["notices_test.txt", "license_prompts.xls", "citations.csv.xz"])
def test_a_name_that_only_starts_like_a_companions_is_not_passed_over(tmp_path, name):
    write(tmp_path, {"train.csv": lines("text,label", 0), "LICENSE-MIT": "", "NOTICE.txt": "", name: "x"})
    with pytest.raises(DokimaError, match=f"cannot be read: [^,]*{name}\\."):
        read_rows(tmp_path)


def test_companions_are_named_and_linked_folders_are_read(tmp_path, caplog):
    write(tmp_path, {"in/a.csv": "text,label\na,0", "in/README.md": "", "far/b.csv": "text,label\nb,1"})
    for link, target in (("in/near", "far"), ("far/back", "in")):
        (tmp_path / link).symlink_to(tmp_path / target)
    with caplog.at_level(logging.INFO, "dokima"):
        assert len(read_rows(tmp_path / "in")) == 2
    assert "README.md" in caplog.text


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["adversarial_training", "pen_test_findings"], [None, None]),
        (["dev/a", "dev/b"], [None, None]),
        (["dev_questions", "unit_test"], [None, None]),
        (["pi_train_v2", "pi_test_v2"], ["train", "test"]),
        (["TrainingSet", "validation-00000-of-00001-9ab3f"], ["train", "val"]),
        (["train/pen_test", "test/en/0000"], ["train", "test"]),
    ],
)
def test_a_split_is_guessed_only_where_it_is_plain_and_the_run_says_so(tmp_path, caplog, names, splits):
    write(tmp_path, {f"{name}.csv": "text,label\nsame,0" for name in names})
    with caplog.at_level(logging.INFO, "dokima"):
        assert [row.split for row in read_rows([tmp_path / f"{name}.csv" for name in names])] == splits
    assert ("going by its name" in caplog.text) == any(splits)


def test_a_blank_in_an_old_split_column_does_not_hinder_a_new_split(tmp_path):
    write(tmp_path, {"a.csv": lines("text,label,split", 0, 40, "{text},{label},train").removesuffix("train")})
    assert dokima.split(tmp_path / "a.csv", set_aside=tmp_path / "aside.csv").table.num_rows == 40
    with pytest.raises(DokimaError, match=r'a\.csv, row 40: "split" is blank'):
        dokima.audit(tmp_path / "a.csv")


def test_a_wrappers_mark_goes_with_its_rows(tmp_path):
    write(tmp_path, {"a.json": json.dumps({"private": True, "data": [{"text": "a", "private": False}]})})
    assert read_table(tmp_path / "a.json").to_pylist() == [{"text": "a", "private": True}]


BOMB = ["a" * 10_000] * 200


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (BOMB, {}),
        ([None, "a", *BOMB], {}),
        (["a"] * 200 + BOMB, {"row_group_size": 50}),
        ([[], BOMB], {}),
        (BOMB, {"use_dictionary": False}),
        (BOMB, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
        ([[{"say": text}] for text in BOMB], {}),
        (pa.array(BOMB, pa.large_string()), {}),
        ([0] * 500_000, {}),
    ],
    ids=[
        "dictionary",
        "null first",
        "later group",
        "one list",
        "plain",
        "prefixes",
        "nested",
        "large",
        "numbers",
    ],
)
def test_the_limit_covers_parquet(tmp_path, monkeypatch, column, options):
    pq.write_table(pa.table({"text": column}), path := tmp_path / "a.parquet", compression="zstd", **options)
    assert read_table(path).num_rows == len(column)
    monkeypatch.setattr("dokima.tables.compressed.MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(DokimaError, match="limit of 1 GiB"):
        read_table(path)
    with pytest.raises(DokimaError, match="limit of 1 GiB"):
        open_shards(list_files([path]).files, None)


def test_the_limit_covers_packed_files_but_not_those_that_are_merely_large(tmp_path, monkeypatch):
    write(tmp_path, {"a.csv.zst": "\n".join(BOMB), "b.csv.gz": lines("text,label", 0, 900)})
    monkeypatch.setattr("dokima.tables.compressed.MAX_UNPACKED_BYTES", 2**10)
    assert read_table(tmp_path / "b.csv.gz").num_rows == 900
    with pytest.raises(DokimaError, match="limit of 1 GiB"):
        read_table(tmp_path / "a.csv.zst")


@pytest.mark.parametrize("first", [("a.b", ["x"] * 200), ("a", [{"b": "x"}] * 200)])
def test_the_limit_covers_a_column_that_has_anothers_name(tmp_path, monkeypatch, first):
    pq.write_table(pa.table([first[1], BOMB], names=[first[0], "a.b"]), path := tmp_path / "a.parquet")
    monkeypatch.setattr("dokima.tables.compressed.MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(DokimaError, match="limit of 1 GiB"):
        read_table(path)
