from dataclasses import replace

import pytest
from clean_corpus import clean_rows

from dokima import DokimaError
from dokima.core.rows import Row
from dokima.release.parquet import corpus_digest, read_split, write_rows

ROWS = [replace(row, split="val", spans=((1, 3),), provenance={"steps": ["é"]}) for row in clean_rows(4)]


def test_rows_come_back_as_written(tmp_path):
    write_rows(tmp_path / "val.parquet", ROWS)
    assert read_split(tmp_path / "val.parquet", "val") == ROWS


def test_the_digest_follows_content_and_split_but_not_order():
    assert corpus_digest(ROWS) == corpus_digest(ROWS[::-1])
    for change in ({"text": "x"}, {"split": "test"}, {"license": "ISC"}, {"spans": ()}):
        assert corpus_digest([replace(ROWS[0], **change), *ROWS[1:]]) != corpus_digest(ROWS)


def test_a_split_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    write_rows(path := tmp_path / "train.parquet", [Row(str(at), "a" * 10_000, 0) for at in range(200)])
    monkeypatch.setattr("dokima.tables.compressed.MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(DokimaError, match="limit of 1 GiB"):
        read_split(path, "train")
