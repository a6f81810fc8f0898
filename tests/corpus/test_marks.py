"""Marks and licences, wherever in a file they stand."""

import gzip
import json
import re
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_corpus import one_source

from dokima import DokimaError
from dokima.core.recipe import load_recipe
from dokima.corpus.reading import read_source
from dokima.corpus.store import Store
from dokima.corpus.tally import Tally
from dokima.tables.read import read_table
from dokima.tables.write import write_table

CASES = Path(__file__).parents[1] / "cases" / "private-marks"
TURNS = ['records = "[].messages[]"']


def rows_in(folder, name, content, *lines, tally=None):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is not None:
        data = json.dumps(content) if isinstance(content, list | dict) else content
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    place = f'path = "{name.split("/")[0]}"'
    recipe = load_recipe(one_source(folder, place, 'family = "short_prompt"', 'license = "MIT"', *lines))
    return read_source(recipe.blueprint.sources[0], Store(recipe), recipe.blueprint.labels, tally or Tally())


@pytest.fixture
def fates(tmp_path):
    return lambda *given: {row.text: row.withheld for row in rows_in(tmp_path, *given)}


@pytest.mark.parametrize(
    ("name", "lines", "reasons"),
    [
        ("camel.jsonl", [], ["private"]),
        ("front-matter.md", [], ["private"]),
        ("wrapper.json", [], ["private"]),
        ("question.csv", [], ["private"]),
        ("merged.xlsx", [], ["private", "private"]),
        ("parent.jsonl", [*TURNS, 'fields.text = "content"'], ["private", "non-commercial"]),
    ],
)
def test_the_known_cases_are_withheld(fates, name, lines, reasons):
    assert list(fates(name, (CASES / name).read_bytes(), *lines).values()) == reasons


@pytest.mark.parametrize("where", ["consent", "opt_out != `true`", "!opt_out", "text && consent"])
def test_text_taken_for_a_boolean_is_an_error_whose_fix_works(fates, where):
    content = (CASES / "consent.csv").read_bytes()
    with pytest.raises(DokimaError, match="is the text") as error:
        fates("a.csv", content, f'where = "{where}"')
    fix = re.search(r"Write (\w+ .= '\w+')", str(error.value))[1]
    fix = fix.replace("opt_out ==", "opt_out !=")  # of the two that are offered
    assert fates("a.csv", content, f'where = "{fix}"') == {"How do I descale a kettle with vinegar?": None}


@pytest.mark.parametrize("yes", ["TRUE", "True", " true", "yes", "1", "1.0", True, 1])
def test_a_condition_knows_every_spelling_of_true(fates, yes):
    records = [{"text": "mine", "Opt Out": yes}, {"text": "free", "opt_out": "false"}]
    assert fates("a.json", records, "where = \"opt_out != 'true'\"") == {"free": None}


def test_filters_in_records_are_held_to_the_same_rules(fates):
    chats = [{"consent": "false", "messages": ["mine"]}, {"consent": "true", "messages": ["free"]}]
    with pytest.raises(DokimaError, match="consent is the text 'false'"):
        fates("a.json", chats, 'records = "[?consent].messages[]"')
    assert fates("a.json", chats, "records = \"[?consent == 'true'].messages[]\"") == {"free": None}


def test_norwegian_is_no_boolean(fates):
    records = [{"text": "hei", "lang": "no"}, {"text": "hi"}]
    assert list(fates("a.json", records, "where = \"!lang || lang == 'en'\"")) == ["hi"]


@pytest.mark.parametrize(
    "lines",
    [
        TURNS,
        ['records = "[].messages[].content"'],
        ['records = "[].{text: messages[0].content}"'],
        ["records = \"[].{text: join(' ', messages[].content)}\""],
        ['records = "[].messages[].{text: to_string(@)}"'],
        ['records = "[].{text: to_string(messages)}"'],
        ['fields.text = "messages[].content"'],
        ["fields.text = \"join('', messages[].content)\""],
    ],
)
@pytest.mark.parametrize("place", ["chat", "metadata", "turn"])
def test_a_mark_follows_its_text_through_any_query(fates, lines, place):
    chats = [{"messages": [{"content": text}]} for text in ("mine", "free")]
    holder = {"chat": chats[0], "metadata": chats[0].setdefault("metadata", {})}.get(place)
    (chats[0]["messages"][0] if holder is None else holder)["private"] = True
    assert list(fates("a.json", chats, *lines).values()) == ["private", None]


@settings(max_examples=40, deadline=None)
@given(marks=st.lists(st.lists(st.sampled_from([True, False, None]), min_size=3, max_size=3), min_size=1))
def test_a_text_is_private_exactly_if_something_around_it_is(tmp_path_factory, marks):
    tree = [
        {"private": a, "in": [{"isPrivate": b, "in": [{"Private?": c, "text": f"text {at}"}]}]}
        for at, (a, b, c) in enumerate(marks)
    ]
    tally = Tally()
    rows = rows_in(tmp_path_factory.mktemp("tree"), "a.json", tree, 'records = "[].in[].in[]"', tally=tally)
    assert [bool(row.withheld) for row in rows] == list(map(any, marks))
    assert tally.private == {row.text for row in rows if row.withheld}


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.json", {"private": True, "train": [{"text": "mine", "private": False}]}, []),
        ("a.json", {"meta": {"is_private": "yes"}, "rows": ["mine"]}, []),
        ("a.json", {"x": {"private": True, "q": "mine"}}, ['records = "*"', 'fields.text = "q"']),
        ("a.json", [{"mine": 1, "messages": [{"text": "mine"}]}], [*TURNS, 'fields.private = "mine"']),
        ("a.yaml", "private: true\nrows: [mine]", ['records = "rows"']),
        ("a.yaml", "base: &b {private: true}\nrows: [{<<: *b, text: mine}]", ['records = "rows"']),
        ("a.md", "\ufeff--- \r\ntitle: not: yaml\r\nPrivate: yes\r\n---\r\nmine", []),
        ("a.md", "+++\n[params]\nprivate = true\n+++\nmine", []),
        ("a.md", "---\nprivate: true\n---\n> mine", ["extract = '> (.*)'"]),
        ("a.csv", 'text,metadata\nmine,"{""private"": true}"', []),
        ("a.csv", 'text,provenance\nmine,"{""withheld"": ""private""}"', ['fields.private = ""']),
        ("a.csv", "text,flag,private\nmine,0,1", ['fields.private = "flag"']),
        ("a.csv.gz", gzip.compress(b"text,private\nmine,x"), []),
        ("d/private=true/a.csv", "text\nmine", []),
    ],
    ids=lambda value: str(value)[:40],
)
def test_other_places_for_a_mark(fates, name, content, lines):
    assert fates(name, content, *lines) == {"mine": "private"}


@pytest.mark.parametrize(("level", "reason"), [("Company-Confidential", "private"), ("Normal", None)])
def test_a_mail_is_as_private_as_its_header_says(fates, level, reason):
    assert list(fates("a.eml", f"Subject: Hi\nSensitivity: {level}\n\nText").values()) == [reason]


def test_columns_and_siblings_do_not_mark_each_other(fates):
    expected = {"mine": "private", "free": None}
    assert fates("a.json", {"text": ["mine", "free"], "private": [True, False]}) == expected
    assert (
        fates("a.json", {"a": {"text": "mine", "private": 1}, "b": {"text": "free"}}, 'records = "*"')
        == expected
    )
    assert fates("a.csv", "text,private\nx,\nmine,x") == {"x": None, "mine": "private"}


def test_a_tools_parameter_is_no_mark(fates):
    tool = {"name": "make_repo", "parameters": {"properties": {"private": {"type": "boolean"}}}}
    assert list(fates("a.json", [tool], 'records = "[].{text: to_string(@)}"').values()) == [None]


def test_every_licence_on_the_way_in_applies(tmp_path):
    content = {
        "license": {"spdx_id": "Apache-2.0"},
        "data": [{"text": "a b", "licence": "MIT"}, {"text": "c d"}],
    }
    assert [row.license for row in rows_in(tmp_path, "a.json", content)] == [
        "Apache-2.0 AND MIT",
        "Apache-2.0",
    ]
    [row] = rows_in(tmp_path, "a.md", "---\nlicense: CC-BY-NC-4.0\n---\nText")
    assert row.withheld == "non-commercial"


@pytest.mark.parametrize(
    ("field", "closed", "opened"),
    [
        ("confidential", "yes", "no"),
        ("Do not publish", "x", ""),
        ("userConsent", "declined", "TRUE"),
        ("OK to share?", "", "yes"),
        ("visibility", "team", "public"),
        ("contains_pii", "1", "0"),
        ("classification", "Internal", "public"),
    ],
)
def test_what_looks_like_a_mark_stops_the_build_until_it_is_obeyed_or_waived(fates, field, closed, opened):
    content = f"text,{field}\nmine,{closed}\nfree,{opened}\n"
    with pytest.raises(DokimaError, match="record 1: the field") as error:
        fates("a.csv", content)
    obey, waive = re.search(r"write (.*) in the source.*write (.*)\.$", str(error.value)).groups()
    assert fates("a.csv", content, obey) == {"mine": "private", "free": None}
    assert fates("a.csv", content, waive) == {"mine": None, "free": None}


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.json", [{"text": "mine", "author": {"private": True}}], []),
        ("a.json", {"private": ["mine"], "public": ["free"]}, ['records = "*[]"']),
        ("a.json", [{"text": "mine", "source_license": "GPL-3.0"}], []),
        ("a.json", [{"t": "mine", "consent": False}], ['records = "[].{text: t, c: consent}"']),
        (
            "a.json",
            [{"consent": False, "messages": [{"text": "a b", "consent": True}]}],
            [*TURNS, 'where = "consent"'],
        ),
        ("a.jsonl", '{"exported": 2026, "private": true}\n{"text": "mine"}', []),
        ("a.csv", "CONFIDENTIAL: board only\n\ntext,label\nmine,0", []),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_doubtful_mark_stops_the_build_wherever_it_is(fates, name, content, lines):
    with pytest.raises(DokimaError, match="may forbid publishing"):
        fates(name, content, *lines)
    assert set(fates(name, content, *lines, "private = true").values()) == {"private"}


def test_where_sees_the_marks_of_enclosing_records(fates):
    chats = [{"consent": yes, "messages": [{"text": f"said {yes}"}]} for yes in (True, False)]
    assert fates("a.json", chats, *TURNS, 'where = "consent"') == {"said True": None}


def test_a_misspelt_name_in_the_private_condition_is_refused(fates):
    with pytest.raises(DokimaError, match="reads 'tir'"):
        fates("a.csv", "text,tier\nmine,gold", "fields.private = \"tir == 'gold'\"")


def test_a_merged_cell_speaks_for_its_rows_alone(fates, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Chats"], [], ["license", "text"], ["CC-BY-NC-4.0", "a"], [], [None, "b"], [None, "c"]):
        book.active.append(row)
    for cells in ("A1:B1", "A4:A6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert fates("a.xlsx", None) == {"a": "non-commercial", "b": "non-commercial", "c": None}


@pytest.mark.parametrize(
    ("marks", "line"),
    [
        ({"visibility": "Private"}, "where = \"visibility != 'private'\""),
        ({"status": "confidential"}, "where = \"status != 'draft'\""),
        ({"status": "Internal"}, "fields.private = \"status == 'internal'\""),
        ({"tags": ["Private"]}, "where = \"!contains(tags, 'private')\""),
        ({"opt_out": "Y"}, "where = \"opt_out != 'yes'\""),
        ({"consent": "n"}, "records = \"[?consent != 'no']\""),
    ],
)
def test_a_condition_does_not_excuse_a_plain_refusal_that_it_misses(fates, marks, line):
    records = [{"text": "keep it quiet", **marks}]
    with pytest.raises(DokimaError, match="conditions let it through") as caught:
        fates("a.json", records, line)
    waiver = re.search(r"not_marks = .*\]", str(caught.value))[0]
    assert fates("a.json", records, line, waiver) == {"keep it quiet": None}


@pytest.mark.parametrize(
    ("marks", "where"),
    [
        ({"visibility": "team"}, "visibility != 'private'"),
        ({"sensitivity": 1}, "sensitivity < `3`"),
        ({"consent": "agreed"}, "consent == 'agreed'"),
    ],
)
def test_a_condition_decides_where_the_value_is_open_to_doubt(fates, marks, where):
    assert fates("a.json", [{"text": "hello", **marks}], f'where = "{where}"') == {"hello": None}


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize(
    "shape",
    [
        lambda mark: str({"private": mark}),
        lambda mark: [{"topic": "tea"}, {"private": mark}],
        lambda mark: [{"Key": "private", "Value": mark}],
        lambda mark: json.dumps([{"name": "private", "value": mark}]),
    ],
    ids=["pandas", "list", "pairs", "pairs in a cell"],
)
def test_metadata_is_read_in_any_shape(fates, shape, private):
    found = fates("a.json", [{"text": "hello", "metadata": shape(private)}])
    assert found == {"hello": "private" if private else None}


def test_metadata_is_read_in_a_parquet_map(fates, tmp_path):
    metadata = pa.array([[("private", "true")], []], pa.map_(pa.string(), pa.string()))
    pq.write_table(pa.table({"text": ["mine", "free"], "metadata": metadata}), tmp_path / "a.parquet")
    assert fates("a.parquet", None) == {"mine": "private", "free": None}


def test_a_marked_folder_holds_when_the_source_names_it(fates):
    assert fates("private=true/a.csv", "text\nmine\n") == {"mine": "private"}


def test_an_unpublished_page_stops_the_build_and_a_dated_one_does_not(fates):
    assert fates("a.md", "---\npublished: 2024-05-01\n---\nA post") == {"A post": None}
    with pytest.raises(DokimaError, match="published") as caught:
        fates("a.md", "---\npublished: false\n---\nA draft")
    fix = re.search(r'fields.private = ".*?"', str(caught.value))[0]
    assert fates("a.md", None, fix) == {"A draft": "private"}


def test_a_split_copy_keeps_the_mark_in_its_wrappers_metadata(fates, tmp_path):
    export = {"meta": {"private": True}, "rows": [{"text": "mine"}, {"text": "x", "private": False}]}
    (tmp_path / "export.json").write_text(json.dumps(export))
    write_table(read_table(tmp_path / "export.json"), tmp_path / "copy.csv")
    assert fates("copy.csv", None) == {"mine": "private", "x": "private"}


def test_a_folder_is_read_through_its_links_and_past_a_workbooks_lock(fates, tmp_path):
    for name, text in {"elsewhere/b.csv": "text\nlinked\n", "data/~$open.xlsx": "lock"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    (tmp_path / "data" / "more").symlink_to(tmp_path / "elsewhere")
    assert set(fates("data/a.csv", "text\nown\n")) == {"own", "linked"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "- " * 5000 + "x"),
        ("a.md", "+++\nx = " + "[" * 5000 + "\n+++\nhello"),
        ("a.jsonl", '{"text": "hello", "license": ' + "[" * 700 + "]" * 700 + "}"),
    ],
    ids=["yaml", "front matter", "licence"],
)
def test_deep_nesting_is_an_error_that_names_the_source(fates, name, content):
    with pytest.raises(DokimaError, match="Source only"):
        fates(name, content)
