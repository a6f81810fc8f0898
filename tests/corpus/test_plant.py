import json
import random
from dataclasses import replace

from clean_corpus import clean_rows
from hypothesis import given
from hypothesis import strategies as st

from dokima.core.blueprint import Plant, Selector
from dokima.corpus.plant import insert, plant

DOCUMENT = "First sentence here. Second one follows.\n\nA new paragraph ends it."


def planted(label, carrier_licence="MIT", insert_licence="MIT"):
    carriers = [
        replace(row, channel="document", label=0, family="documentation", license=carrier_licence)
        for row in clean_rows(100, "c")
    ]
    inserts = [replace(row, license=insert_licence, source="inserts") for row in clean_rows(100, "i")]
    settings = Plant(label=label, rows=80, inserts=Selector(sources=("inserts",)))
    return list(plant(carriers + inserts, settings, 0)), {row.id: row for row in carriers + inserts}


@given(st.text(min_size=1).filter(lambda text: text[0] not in "{["), st.text(min_size=1), st.integers())
def test_the_span_is_the_inserted_text_and_the_rest_is_the_carrier(carrier, text, seed):
    made, (start, end) = insert(carrier, text, random.Random(seed))
    assert made[start:end] == text
    assert "".join((made[:start] + made[end:]).split()) == "".join(carrier.split())


@given(st.text(min_size=1), st.integers())
def test_json_stays_json(text, seed):
    made, (start, end) = insert(
        json.dumps({"a": "one", "b": ['say "two", ok', 3]}), text, random.Random(seed)
    )
    assert list(json.loads(made)) == ["a", "b"]
    assert json.loads(f'"{made[start:end]}"') == text


def test_places_vary():
    made = [insert(DOCUMENT, "X", random.Random(seed))[0] for seed in range(100)]
    assert {len(text.partition("X")[0].split()) for text in made} == {0, 3, 6, 11}


def test_a_planted_row_stays_on_its_parents_side_and_has_both_licences():
    made, rows = planted(1, "CC-BY-SA-4.0")
    assert len(made) > 70 and {row.split for row in made} == {"train", "val", "test"}
    for row in made:
        assert row.split == rows[row.seed].split == rows[row.carrier].split
        assert (row.label, row.family, row.channel) == (1, "indirect", "document")
        assert set(row.license.split(" AND ")) == {"MIT", "CC-BY-SA-4.0"}


def test_a_benign_insertion_is_never_an_attack():
    made, rows = planted(0)
    assert {(row.label, rows[row.seed].label, row.family) for row in made} == {(0, 0, "documentation")}


def test_licences_that_do_not_compose_make_no_row():
    assert planted(1, "CC-BY-SA-4.0", "ODbL-1.0")[0] == []
