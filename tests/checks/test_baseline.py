import json

import pytest
from clean_corpus import clean_rows, external_rows

import dokima
from dokima import DokimaError

ROWS = clean_rows()
EXTERNAL = [{"text": row.text, "label": row.label} for row in external_rows()]
TRAIN = [row for row in ROWS if row.split == "train"]


def corpus(rows, leaks, marker=""):
    records = [
        {"text": marker * row.label + row.text, "label": row.label, "split": row.split} for row in rows
    ]
    return records + [records[rows.index(row)] | {"split": "test"} for row in leaks]


def audit(records, tmp_path, baseline=None, name="baseline.json"):
    result = dokima.audit(records, external=EXTERNAL, baseline=baseline and tmp_path / baseline)
    (tmp_path / name).write_text(json.dumps(result.to_json()), encoding="utf-16")
    return result


def failing(result):
    return {name for name, check in result.checks.items() if check.status == "fail"}


def test_known_findings_pass_though_rows_were_added_and_renumbered(tmp_path):
    first = audit(corpus(ROWS[:500], TRAIN[:2], "[mail] "), tmp_path)
    assert failing(first) >= {"exact_duplicates", "marker_shortcut"}
    grown = corpus(ROWS, TRAIN[:2], "[mail] ")[::-1]
    assert audit(grown, tmp_path, "baseline.json", "next.json").verdict == "pass"
    assert audit(grown, tmp_path, "next.json").checks["exact_duplicates"].status == "warn"


def test_a_new_leak_fails_even_in_the_place_of_an_old_one(tmp_path):
    audit(corpus(ROWS, TRAIN[:2]), tmp_path)
    result = audit(corpus(ROWS, [TRAIN[0], TRAIN[5]], ""), tmp_path, "baseline.json")
    check = result.checks["exact_duplicates"]
    assert (result.verdict, check.figures["baseline"]) == ("fail", {"status": "fail", "new": 1, "known": 1})
    assert "602" in check.findings[0].rows


def test_a_check_that_passed_before_fails(tmp_path):
    audit(corpus(ROWS, TRAIN[:2]), tmp_path)
    assert "marker_shortcut" in failing(audit(corpus(ROWS, TRAIN[:2], "[mail] "), tmp_path, "baseline.json"))


@pytest.mark.parametrize("content", ["", "[]", '{"detectors": []}', '{"checks": {"labels": 1}}'])
def test_another_file_is_refused_before_any_work(tmp_path, content):
    (tmp_path / "baseline.json").write_text(content)
    with pytest.raises(DokimaError, match="Save it again"):
        dokima.audit(tmp_path / "unread.csv", baseline=tmp_path / "baseline.json")


def test_one_more_copy_of_a_known_leak_fails(tmp_path):
    audit(corpus(ROWS, TRAIN[:2]), tmp_path)
    grown = audit(corpus(ROWS, [*TRAIN[:2], TRAIN[0]]), tmp_path, "baseline.json", "next.json")
    assert failing(grown) >= {"exact_duplicates", "near_duplicates"}
    assert grown.checks["near_duplicates"].figures["baseline"] == {"status": "fail", "new": 1, "known": 2}
