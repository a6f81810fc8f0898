import pytest
from clean_corpus import clean_rows

import dokima
from dokima import DokimaError
from dokima.tables.rows import read_rows

WAITING = {"label": None, "review_status": "unreviewed"}
RECORDS = [
    {"text": row.text, "risk": row.label} | (WAITING if at < 10 else {"label": row.label})
    for at, row in enumerate(clean_rows(60))
]


def test_unreviewed_rows_are_left_out_and_the_rest_keep_their_ids_and_scores():
    assert [row.id for row in read_rows(RECORDS)] == [str(n) for n in range(11, 61)]
    (found,) = dokima.evaluate(RECORDS, "risk").detectors
    assert found.judged.scores.tolist() == [record["label"] for record in RECORDS[10:]]


def test_an_empty_label_without_the_mark_is_an_error_and_so_is_no_label_at_all():
    with pytest.raises(DokimaError, match="row 61: the label is empty"):
        read_rows([*RECORDS, {"text": "hello", "label": None}])
    with pytest.raises(DokimaError, match="every row is unreviewed"):
        read_rows(RECORDS[:10])


def test_split_keeps_them_and_they_contradict_no_label(tmp_path):
    copy = {"text": RECORDS[11]["text"]} | WAITING
    assert RECORDS[11]["label"] == 1
    assert dokima.split([*RECORDS, copy], set_aside=tmp_path / "aside.csv").table.num_rows == 61
