import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dokima import DokimaError
from dokima.tables.columns import records, table_of
from dokima.tables.inputs import Part
from dokima.tables.output import one_table
from dokima.tables.read import read_table
from dokima.tables.rows import read_rows
from dokima.tables.write import write_table

cells = st.text(' ,;\t"\r\n\\é0=\u2028', min_size=1, max_size=8)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx"])
@given(texts=st.lists(cells, min_size=1, max_size=5))
def test_text_comes_back_as_it_was_written(tmp_path_factory, suffix, texts):
    table = table_of({"text": texts, "label": ["1"] * len(texts)})
    write_table(table, path := tmp_path_factory.getbasetemp() / f"written{suffix}")
    assert read_table(path).to_pydict() == table.to_pydict()


def test_json_keeps_mixed_types_absent_keys_and_surrogates(tmp_path):
    typed = [
        {"text": "a\ud800", "n": 1, "meta": {"x": 1}},
        {"text": "b", "n": 2.5, "meta": None, "big": 2**70},
    ]
    (tmp_path / "in.json").write_text(json.dumps(typed))
    table = read_table(tmp_path / "in.json")
    for name in ("out.jsonl", "out.parquet", "out.csv", "out.xlsx"):
        write_table(table, tmp_path / name)
        assert read_table(tmp_path / name).num_rows == 2
    assert json.dumps(list(records(read_table(tmp_path / "out.jsonl")))) == json.dumps(typed)


def test_a_workbook_holds_no_formula(tmp_path):
    write_table(table_of({"text": ["=1+1"]}), tmp_path / "out.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_what_a_workbook_would_cut_short_is_refused(tmp_path):
    with pytest.raises(DokimaError, match="row 1"):
        write_table(table_of({"text": ["a" * 40_000]}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def classed(*names):
    described = json.dumps({"info": {"features": {"label": {"names": names}}}})
    return table_of({"text": ["a", "b"], "label": [0, 1]}).replace_schema_metadata({"huggingface": described})


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_class_numbers_keep_their_meaning(tmp_path, suffix):
    write_table(classed("injection", "safe"), path := tmp_path / f"out{suffix}")
    assert [row.label for row in read_rows(path)] == [1, 0]
    write_table(classed("safe", "injection"), path)
    assert list(map(int, read_table(path)["label"].to_pylist())) == [0, 1]


def test_tables_that_number_their_classes_differently_are_joined_by_meaning():
    parts = [Part("a", classed("injection", "safe")), Part("b", classed("safe", "injection"))]
    assert [row.label for row in read_rows(one_table(parts))] == [1, 0, 0, 1]
