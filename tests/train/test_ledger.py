import pytest

from dokima.core.errors import DokimaError
from dokima.train.ledger import Looks, record_look


def test_a_new_corpus_does_not_reset_the_count_of_the_sealed_rows(tmp_path):
    ledger = tmp_path / "state" / "ledger.jsonl"
    assert record_look(ledger, "first", {"a", "b"}, {}) == Looks(test=1, sealed=1)
    assert record_look(ledger, "first", {"a", "b"}, {}) == Looks(test=2, sealed=2)
    assert record_look(ledger, "second", {"b"}, {}) == Looks(test=1, sealed=3)
    assert record_look(ledger, "third", {"c"}, {}) == Looks(test=1, sealed=1)


def test_a_file_that_is_no_ledger_is_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("my notes\n")
    with pytest.raises(DokimaError, match="not a ledger"):
        record_look(notes, "corpus", {"a"}, {})
    assert notes.read_text() == "my notes\n"
