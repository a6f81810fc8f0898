import json

import pytest

from dokima.core.cache import kept


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setenv("DOKIMA_CACHE", str(tmp_path / "cache"))
    return lambda key, made: kept(
        "numbers",
        key,
        lambda: made,
        lambda value, folder: (folder / "value").write_text(json.dumps(value)),
        lambda folder: json.loads((folder / "value").read_text()),
    )


def test_a_result_is_made_once_for_each_key(fetch):
    assert [fetch("a", 1), fetch("a", 2), fetch("b", 3), fetch("a", 4)] == [1, 1, 3, 1]


def test_a_damaged_result_is_made_and_kept_again(fetch, tmp_path):
    fetch("a", [1])
    next(tmp_path.rglob("value")).write_text("[1")
    assert [fetch("a", 2), fetch("a", 3)] == [2, 2]


def test_a_cache_that_cannot_be_written_costs_only_time(fetch, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert [fetch("a", 1), fetch("a", 2)] == [1, 2]


def test_old_results_do_not_pile_up(fetch, tmp_path):
    for number in range(9):
        fetch(str(number), number)
    assert len(list(tmp_path.rglob("value"))) == 4
