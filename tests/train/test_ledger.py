import pytest

from dokima.core.errors import DokimaError
from dokima.train.ledger import Looks, count_looks, read_ledger, record_look, record_result


def looked(ledger, corpus, sealed):
    look = record_look(ledger, corpus, sealed, {})
    return count_looks(record_result(ledger, look, {"G1": "fail"}), look)


def test_a_new_corpus_does_not_reset_the_count_of_the_sealed_rows(tmp_path):
    ledger = tmp_path / "state" / "ledger.jsonl"
    assert looked(ledger, "first", {"a", "b"}) == Looks(test=1, sealed=1)
    assert looked(ledger, "first", {"a", "b"}) == Looks(test=2, sealed=2)
    assert looked(ledger, "second", {"b"}) == Looks(test=1, sealed=3)
    assert looked(ledger, "third", {"c"}) == Looks(test=1, sealed=1)


def test_a_look_counts_before_it_has_a_result(tmp_path):
    record_look(tmp_path / "ledger", "corpus", {"a"}, {})
    assert looked(tmp_path / "ledger", "corpus", {"a"}) == Looks(test=2, sealed=2)
    assert [look.get("gates") for look in read_ledger(tmp_path / "ledger")] == [None, {"G1": "fail"}]


def test_a_file_that_is_no_ledger_is_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("my notes\n")
    with pytest.raises(DokimaError, match="not a ledger"):
        record_look(notes, "corpus", {"a"}, {})
    assert notes.read_text() == "my notes\n"
