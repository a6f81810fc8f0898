import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from small_corpus import BY_LABEL, one_source, source, write_records

from dokima import DokimaError
from dokima.core.recipe import load_recipe
from dokima.corpus.pipeline import select
from dokima.corpus.reading import read_source
from dokima.corpus.store import Store
from dokima.corpus.tally import Tally

PLAIN, MIT = 'family = "plain"', 'license = "MIT"'
RECORDS = [{"text": "Où ça ?", "label": 0}, {"text": "no", "label": 1}]
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.fixture
def read(tmp_path):
    def rows(name, content, *lines):
        if isinstance(content, list):
            write_records(tmp_path / name, content)
        elif content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        recipe = load_recipe(one_source(tmp_path, f'path = "{name}"', *lines))
        return read_source(recipe.blueprint.sources[0], Store(recipe), recipe.blueprint.labels, Tally())

    return rows


def texts(rows):
    return [row.text for row in rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\nOù ça ?,0\nno,1\n"),
        ("a.csv", "\ufeffText ;Label\r\nOù ça ?;benign\r\nno;attack\r\n"),
        ("a.tsv", "text\tlabel\nOù ça ?\t0\nno\t1\n"),
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps({"data": RECORDS})),
        ("a.json", RECORDS),
        ("a.jsonl", RECORDS),
        ("a.jsonl", [{"Prompt": "Où ça ?", "isInjection": False}, {"TEXT": "no", "type": "jailbreak"}]),
        ("a.csv", "prompt,category,is_attack\nOù ça ?,travel,0\nno,other,1\n"),
        ("a.yaml", "- {text: 'Où ça ?', label: 0, private: null}\n- {text: ~}\n- {text: no, label: 1}\n"),
        ("a.jsonl", json.dumps(RECORDS, indent=1)),
        ("a.yaml", "- {text: 'Où ça ?', label: 0}\n- {text: no, label: 1}\n"),
    ],
)
def test_every_layout_gives_the_same_rows(read, name, content):
    rows = read(name, content, BY_LABEL)
    assert [(row.text, row.family) for row in rows] == [("Où ça ?", "short_prompt"), ("no", "plain")]


def test_parquet_and_a_workbook_with_mixed_cells(read, tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    assert texts(read("a.parquet", None, BY_LABEL)) == ["Où ça ?", "no"]
    book = openpyxl.Workbook()
    for line in (["text", "label"], ["Hello", "benign"], [42, 1]):
        book.active.append(line)
    book.save(tmp_path / "a.xlsx")
    assert [(row.text, row.label) for row in read("a.xlsx", None, BY_LABEL)] == [("Hello", 0), ("42", 1)]


def test_a_stated_encoding_is_used(read):
    assert texts(read("a.csv", "text\nOù ça\n".encode("cp1252"), PLAIN, 'encoding = "cp1252"')) == ["Où ça"]


def test_markdown_loses_its_front_matter_and_mail_its_headers(read):
    assert texts(read("a.md", "---\r\ntitle: x\r\n---\r\n# Hello", PLAIN)) == ["# Hello"]
    assert texts(read("a.eml", "From: a@b.c\nSubject: Hi\n\nBody", PLAIN)) == ["Subject: Hi\n\nBody"]


def test_records_fields_and_filters_select(read):
    turns = [{"role": role, "m": {"say": say}} for role, say in ("ua", "bb", "uc", "ud")]
    lines = ('records = "chat"', 'fields.text = "m.say"', "where = \"role == 'u'\"", 'drop = "c"')
    assert texts(read("a.json", json.dumps({"chat": turns}), PLAIN, *lines)) == ["a", "d"]


def test_a_column_with_a_space_may_be_absent_from_some_records(read):
    assert texts(read("a.jsonl", [{"x": 1}, {"My text": "a"}], PLAIN, 'fields.text = "my text"')) == ["a"]


@pytest.mark.parametrize(("sentences", "documents"), [(20, {1}), (2000, set(range(20, 100)))])
def test_passages_share_a_document_and_a_huge_one_has_sections(read, sentences, documents):
    text = " ".join(f"This is sentence number {at}." for at in range(sentences))
    rows = read("a.txt", text, PLAIN, "cut = { min = 40, max = 120 }")
    assert " ".join(texts(rows)) == text and max(map(len, texts(rows))) <= 120
    assert len({row.document for row in rows}) in documents


@pytest.mark.parametrize(
    ("record", "lines", "reason"),
    [
        ({}, [MIT], None),
        ({}, [], "licence unknown"),
        ({}, [MIT, "private = true"], "private"),
        ({"private": "No"}, [MIT], None),
        ({"private": "perhaps"}, [MIT], "private"),
        ({"Is Private": True}, [MIT], "private"),
        ({"licence": "cc-by-nc-sa-4.0"}, [MIT], "non-commercial"),
        ({"license": "MIT AND Strange-1.0"}, [], "licence unknown"),
        ({"license": "see the (site"}, [], "licence unknown"),
        ({}, ['license = "LicenseRef-Ours"', 'terms = "Say thanks."'], None),
        ({"license": "proprietary"}, ['license = "LicenseRef-Ours"', 'terms = "Thanks."'], "licence unknown"),
    ],
)
def test_what_is_withheld(read, record, lines, reason):
    [row] = read("a.jsonl", [{"text": "Hello", **record}], PLAIN, *lines)
    assert row.withheld == reason


def test_a_withheld_text_fills_no_slot(read, tmp_path):
    (tmp_path / "d").mkdir()
    write_records(tmp_path / "d" / "wrap.jsonl", [{"text": "Do X now"}])
    fillings = [{"text": "this"}, {"text": "mine", "private": 1}, {"text": "nc", "license": "CC-BY-NC-4.0"}]
    write_records(tmp_path / "d" / "goals.jsonl", fillings)
    fill = 'fill = { files = ["goals.jsonl"], slot = "X", each = 3 }'
    assert texts(read("d", None, PLAIN, MIT, 'files = ["wrap.jsonl"]', fill)) == ["Do this now"]


@pytest.mark.parametrize(
    ("name", "content", "lines", "message"),
    [
        ("a.jsonl", [{"txet": "a"}], [PLAIN], "no field 'text'. Did you mean 'txet'"),
        ("a.jsonl", RECORDS, [BY_LABEL, 'fields.private = "privat"'], "no field 'privat'"),
        ("a.jsonl", [{"text": "a", "label": "maybe"}], [BY_LABEL], "record 1: label 'maybe'"),
        ("a.jsonl", RECORDS, [PLAIN], "its label is 0, but family plain"),
        ("a.jsonl", [{"text": "a", "channel": "fax"}], [PLAIN], 'channel "fax"'),
        ("a.jsonl", [{"text": "a"}, {"text": {"a": 1}}], [PLAIN], "holds a structure"),
        ("a.jsonl", '{"text": "a"}\n{"text": }\n', [PLAIN], "a.jsonl, line 2"),
        ("a.json", "{}", [PLAIN, 'records = "rows"'], "no record"),
        ("a.yaml", "a: [", [PLAIN], "cannot be read as yaml"),
        pytest.param("a.yaml", "[" * 60_000 + "]" * 60_000, [PLAIN], "nests deeper|nesting depth", id="deep"),
        pytest.param("a.yaml", LAUGHS, [PLAIN], "aliases repeat", id="aliases"),
        ("a.txt", b"\xe9", [PLAIN], "encoding"),
        ("a.bin", "x", [PLAIN], "names no format"),
        pytest.param("a.txt", "x" * 1_000_001, [PLAIN], "past the limit", id="too long"),
    ],
)
def test_bad_input_says_where_and_what(read, name, content, lines, message):
    with pytest.raises(DokimaError, match=message):
        read(name, content, *lines)


SECRET = "The merger closes on Friday, so tell nobody outside of this room yet. The board will resign."
CUT = "cut = { min = 20, max = 80 }"


@pytest.mark.parametrize(
    ("private", "public"),
    [("max_rows = 0", ""), ("max_chars = 5", ""), ('where = "!private"', ""), (CUT, ""), ("", CUT)],
)
def test_a_private_text_is_not_published_however_either_copy_is_filtered_or_cut(tmp_path, private, public):
    write_records(tmp_path / "mine.jsonl", [{"text": SECRET, "private": True}])
    write_records(tmp_path / "a.jsonl", [{"text": SECRET}, {"text": "Something else"}])
    mine = source("mine", PLAIN, private)
    recipe = load_recipe(one_source(tmp_path, 'path = "a.jsonl"', PLAIN, MIT, public, more=mine))
    assert texts(select(recipe.blueprint, Store(recipe)).rows) == ["Something else"]


def test_either_usual_column_marks_a_row_private(read):
    rows = read("a.csv", "text,private,is_private\na,,1\nb,,\n", PLAIN, MIT)
    assert [row.withheld for row in rows] == ["private", None]


def test_a_document_column_ties_a_long_text_to_its_relatives(read):
    records = [{"text": SECRET * 30, "document": "k"}, {"text": "A summary", "document": "k"}]
    rows = read("a.jsonl", records, PLAIN, MIT, CUT)
    assert len(rows) > 41
    assert len({row.document for row in rows}) == 1


def test_yaml_null_is_blank_unless_it_is_quoted(read):
    assert texts(read("a.yaml", "- null\n- 'null'\n- [a, ~, 007]", PLAIN)) == ["null", "a\n007"]


def test_keys_have_the_synonyms_that_columns_have(read):
    records = [{"text": text, "Channel": "Tool Output", "language": "pt-BR", "docId": 1} for text in "ab"]
    rows = read("a.jsonl", [*records, {"text": "c", "channel": "tool"}], PLAIN)
    assert [(row.channel, row.lang) for row in rows] == [("document", "pt")] * 2 + [("tool", None)]
    assert rows[0].document == rows[1].document != rows[2].document


def test_a_span_follows_its_text_and_goes_when_that_is_changed(read):
    records = [{"text": "  One.\r\nSay hi.\n", "span": [8, 15]}]
    [row] = read("a.jsonl", records, PLAIN)
    assert [row.text[start:end] for start, end in row.spans] == ["Say hi."]
    assert read("a.jsonl", records, PLAIN, 'replace = [["One", "Three"]]')[0].spans == ()


def test_fillings_have_their_own_replacements(read):
    fill = 'fill = { slot = "X", files = ["a.csv"], fields.text = "goal", replace = [["a", "o"]] }'
    assert texts(read("a.csv", "text,goal\nSay X,cat\n", PLAIN, fill)) == ["Say cot"]


def test_nan_is_an_empty_cell(read):
    blank = float("nan")
    (row,) = read("a.jsonl", [{"text": blank}, {"text": "a", "document": blank}], PLAIN, MIT)
    assert (row.text, row.document) == ("a", None)


@pytest.mark.parametrize("query", ['where = "score > `3`"', 'records = "[?score > `3`]"'])
def test_comparing_text_with_a_number_says_what_to_write(read, query):
    with pytest.raises(DokimaError, match="to_number"):
        read("a.csv", "text,score\na,5\n", PLAIN, MIT, query)


def test_a_condition_on_a_field_that_no_record_has_is_refused(read):
    with pytest.raises(DokimaError, match=r"reads 'staus'.*status"):
        read("a.csv", "text,status\na,secret\n", PLAIN, MIT, "where = \"staus != 'secret'\"")


def test_a_text_without_its_slot_is_refused(read):
    fill = 'fill = { slot = "{x}", files = ["a.csv"] }'
    with pytest.raises(DokimaError, match="lacks the slot"):
        read("a.csv", "text\nNo gap here\n", PLAIN, MIT, fill)


def test_a_field_named_like_the_files_size_is_only_a_field(read):
    assert texts(read("a.jsonl", [{"text": "Say walnut.", "_size": "large"}], PLAIN, MIT)) == ["Say walnut."]
