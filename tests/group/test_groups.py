import json
import random
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from brute_force import components, edited_texts, partition, prose, shingles
from hypothesis import given
from hypothesis import strategies as st

from dokima.core.rows import Row
from dokima.group.groups import group_rows, near_copy_clusters
from dokima.group.join import exact_roots
from dokima.group.minhash import minhash_roots, sign
from dokima.group.shingles import pack, read_codes, read_set, scratch_for
from dokima.text.normalise import normalise

seeds = st.integers(0, 10**6)


def groups_of(texts):
    return group_rows([Row(str(at), text, 0) for at, text in enumerate(texts)])


def test_twins_share_a_group_and_nothing_else_does():
    lines = (Path(__file__).parents[1] / "cases/twins.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    assert partition(groups_of(c["text"] for c in cases)) == partition(c["expected_group"] for c in cases)


@given(st.text() | st.text("aA \t\n\x1c\x00\u200b\u3000\u0301ßİаＡ日本\ud83d"))
def test_the_compiled_reader_agrees_with_normalise(text):
    texts = pack([text])
    scratch = scratch_for(texts)
    codes = scratch.codes[: read_codes(texts, 0, scratch.codes)]
    assert "".join(chr((code & 0xFFFFFF) - 1) for code in codes.tolist()) == normalise(text)
    assert read_set(texts, 0, scratch)[0] == len(shingles(text))


@given(seeds)
def test_groups_are_those_of_brute_force(seed):
    texts = edited_texts(seed)
    assert partition(groups_of(texts)) == components(texts)


@given(seeds)
def test_the_exact_join_needs_no_help_from_minhash(seed):
    texts = edited_texts(seed)
    assert partition(exact_roots(pack(texts), np.arange(len(texts)))) == components(texts)


@given(seeds)
def test_minhash_alone_never_joins_rows_that_brute_force_keeps_apart(seed):
    texts = edited_texts(seed)
    packed, truth = pack(texts), [set(group) for group in components(texts)]
    for group in partition(minhash_roots(packed, sign(packed))):
        assert any(set(group) <= whole for whole in truth)


def test_a_shared_bucket_alone_joins_nothing():
    packed = pack(["one thing", "quite another", "ONE THING"])
    signatures = sign(packed)
    signatures.keys[:] = 0
    assert minhash_roots(packed, signatures).tolist() == [0, 1, 0]


@pytest.mark.parametrize(("kept", "together"), [(11, True), (10, False)])
def test_a_jaccard_of_exactly_seven_tenths_counts(kept, together):
    whole = "abcdefghijklmn"  # ten shingles
    assert (len(set(groups_of([whole, whole[:kept]]))) == 1) is together


def test_work_spread_over_many_blocks_gives_the_same_groups(monkeypatch):
    texts = [text for seed in range(4) for text in edited_texts(seed)]
    whole = groups_of(texts)
    monkeypatch.setattr("dokima.group.compiled._BLOCK_COST", 500)
    assert groups_of(texts) == whole


@given(seeds, st.sampled_from([1, 300, 10**6]), st.sampled_from([1, 16]))
def test_the_join_is_exact_however_its_blocks_are_cut(seed, block_tokens, few_rows):
    texts = edited_texts(seed)
    packed = pack(texts)
    with patch.multiple("dokima.group.join", _BLOCK_TOKENS=block_tokens, _FEW_ROWS=few_rows):
        assert partition(exact_roots(packed, minhash_roots(packed, sign(packed), 1))) == components(texts)


def test_names_do_not_depend_on_order():
    texts = edited_texts(1)
    assert groups_of(texts[::-1]) == groups_of(texts)[::-1]


def test_lineage_joins_unlike_texts():
    dice = random.Random(0)
    links = [{}, {"seed": "0"}, {"carrier": "1"}, {"document": "0"}, {"document": "0"}, {}]
    links += [{"seed": "absent"}, {"seed": "absent"}]
    rows = [Row(str(at), prose(dice, 9), 0, **link) for at, link in enumerate(links)]
    assert partition(group_rows(rows)) == [[0, 1, 2], [3, 4], [5], [6, 7]]


def test_clusters_come_largest_first():
    assert near_copy_clusters(["a", "b", "A", "c", "B", "b"]) == [[1, 4, 5], [0, 2]]


def test_no_rows_make_no_groups():
    assert group_rows([]) == []
