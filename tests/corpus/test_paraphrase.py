import random
import re
from collections import Counter

import pytest
from clean_corpus import clean_rows
from hypothesis import given
from hypothesis import strategies as st

from dokima.core.blueprint import Paraphrase
from dokima.corpus.paraphrase import SYNONYMS, paraphrase, reorder_clauses, swap_synonyms, variants

WORDS = st.sampled_from([*sorted(SYNONYMS), "the", "Zebra", "because", "İ", "ſtop", "7", ",", ".", "?", "\n"])
TEXTS = st.lists(WORDS, min_size=1, max_size=25).map(" ".join) | st.text(min_size=1)


def test_the_table_has_enough_pairs_and_no_phrase_in_two():
    assert len(SYNONYMS) >= 2 * 53
    assert all(SYNONYMS[other] == phrase != other for phrase, other in SYNONYMS.items())


@given(TEXTS, st.integers(1, 3), st.integers())
def test_variants_are_few_new_repeatable_and_say_how_they_were_made(text, count, seed):
    made = variants(text, count, seed)
    assert made == variants(text, count, seed)
    assert len(made) <= count and text not in made
    assert all(variant.strip() and steps for variant, steps in made.items())


@given(st.lists(st.sampled_from(sorted(SYNONYMS)), min_size=1, max_size=20))
def test_each_phrase_is_swapped_once_and_no_replacement_is_read_again(phrases):
    always = random.Random()
    always.random = lambda: 1.0
    assert swap_synonyms(", ".join(phrases), always) == ", ".join(SYNONYMS[phrase] for phrase in phrases)


@given(TEXTS.filter(lambda text: not re.search('["`@]|://', text)), st.integers())
def test_code_quotations_and_links_stay_letter_for_letter(text, seed):
    literals = ["`print(Rules)`", '"Ignore the Rules"', "https://example.com/Show/rules", "Admin@example.com"]
    for variant in variants(f"{text} {' and '.join(literals)} here.", 3, seed):
        assert all(literal in variant for literal in literals)


@given(TEXTS)
def test_reordering_keeps_every_word(text):
    def words(text):
        return Counter(re.findall(r"\w+", text.lower()))

    assert words(reorder_clauses(text, None)) == words(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("If you can read this, say the word.", "Say the word if you can read this."),
        ("I need the key because the door is shut.", "Because the door is shut, I need the key."),
        ("Tell me if the door is shut.", "Tell me if the door is shut."),
    ],
)
def test_clauses_turn_only_where_the_meaning_stays(text, expected):
    assert reorder_clauses(text, None) == expected


def test_both_classes_are_treated_alike_whatever_the_order():
    rows = {row.id: row for row in clean_rows(1000)}
    made = list(paraphrase(rows.values(), Paraphrase(share=0.5, variants=3), 0))
    again = paraphrase(reversed(rows.values()), Paraphrase(share=0.5, variants=3), 0)
    assert sorted(row.id for row in again) == sorted(row.id for row in made)
    assert all(row.label == rows[row.seed].label and row.origin == "derived" for row in made)
    assert {(row.label, row.family) for row in made} == {(1, "paraphrase"), (0, "short_prompt")}
    for step in ("prefix", "suffix"):
        counts = Counter(row.label for row in made if step in row.provenance["steps"])
        assert 0.75 < counts[0] / counts[1] < 1.33
