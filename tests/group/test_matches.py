import random
from unittest.mock import patch

from brute_force import edited_texts, jaccard, prose, shingles
from hypothesis import given
from hypothesis import strategies as st

from dokima.group.matches import best_per_query, contained_matches, near_matches, overlapping
from dokima.group.runs import shared_runs

seeds = st.integers(0, 10**6)


def halves_and_scores(seed, score):
    texts = edited_texts(seed)
    queries, targets = texts[::2], texts[1::2]
    ours, theirs = (list(enumerate(map(shingles, half))) for half in (queries, targets))
    return queries, targets, {(q, t): score(one, other) for q, one in ours for t, other in theirs}


def share_inside(part, whole):
    return len(part) >= 50 and len(part & whole) / len(part)


def assert_covers(matches, expected):
    assert all(expected[match.query, match.target] == match.score for match in matches)
    assert {match.query for match in matches} == {query for query, _ in expected}
    assert {match.target for match in matches} == {target for _, target in expected}


@given(seeds)
def test_near_matches_are_the_closest_that_brute_force_finds(seed):
    queries, targets, scores = halves_and_scores(seed, jaccard)
    matches = near_matches(queries, targets)
    assert_covers(matches, {pair: score for pair, score in scores.items() if score >= 0.7})
    for match in best_per_query(matches):
        assert match.score == max(scores[match.query, target] for target in range(len(targets)))


@given(seeds)
def test_contained_matches_are_those_of_brute_force(seed):
    queries, targets, scores = halves_and_scores(seed, share_inside)
    assert_covers(contained_matches(queries, targets), {p: s for p, s in scores.items() if s >= 0.8})


@given(seeds)
def test_the_short_cut_through_dense_buckets_loses_no_row(seed):
    queries, targets, scores = halves_and_scores(seed, jaccard)
    _, _, shares = halves_and_scores(seed, share_inside)
    with patch("dokima.group.dense_buckets._DENSE_ROWS", 1):
        assert_covers(near_matches(queries, targets), {p: s for p, s in scores.items() if s >= 0.7})
        assert_covers(contained_matches(queries, targets), {p: s for p, s in shares.items() if s >= 0.8})


def test_matches_do_not_depend_on_how_work_is_spread(monkeypatch):
    texts = [text for seed in range(4) for text in edited_texts(seed)]
    whole = overlapping(texts[::2], texts[1::2])
    monkeypatch.setattr("dokima.group.compiled._BLOCK_COST", 500)
    assert overlapping(texts[::2], texts[1::2]) == whole != []


def test_overlapping_finds_copies_near_copies_and_wrappers():
    dice = random.Random(0)
    secret, other = prose(dice, 20), prose(dice, 80)
    texts = [other, secret.upper(), secret + " ok", f"{other} {secret}", "HI"]
    assert [match[:2] for match in overlapping(texts, [secret, "hi"])] == [(1, 0), (2, 0), (3, 0), (4, 1)]
    assert overlapping(texts, []) == overlapping([], texts) == []


@given(st.integers(0, 300), st.integers(0, 300), st.sampled_from([199, 200, 340]))
def test_a_run_of_200_characters_is_found_wherever_it_lies(before, their_before, length):
    run = prose(random.Random(length), 99).replace(" ", "")[:length]
    found = shared_runs(["1" * before + run + "2"], ["other", "3" * their_before + run + "4"])
    assert found == ([(0, 1, length)] if length >= 200 else [])


def test_a_run_in_many_targets_is_boilerplate():
    footer = prose(random.Random(0), 60)
    assert shared_runs([f"query {footer}"], [f"{number} {footer}" for number in range(9)]) == []


def test_a_short_text_must_lie_in_one_stretch_of_a_long_one():
    dice = random.Random(0)
    scattered, quoted = prose(dice, 30), prose(dice, 30)
    pieces = [scattered[at : at + 30] for at in range(0, len(scattered), 20)]
    book = "".join(f"{prose(dice, 1500, 'жзлф')} {piece}" for piece in pieces) + quoted
    assert [match.query for match in contained_matches([scattered, quoted, book[5000:]], [book])] == [1, 2]
