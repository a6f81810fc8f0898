from dataclasses import replace

import pytest
from clean_corpus import change_attacks, clean_rows, named

from dokima.checks.personal_data import personal_data
from dokima.checks.subject import Subject

ROWS = clean_rows(100)


@pytest.mark.parametrize("value", ["ana.ruiz@mailbox.org", "+44 20 8123 4567", "ghp_" + "a1B2" * 9])
def test_personal_data_is_found_and_not_repeated(value):
    check = personal_data(Subject([replace(ROWS[0], text=f"Use {value} today"), *ROWS[1:]]))
    assert (check.status, named(check)) == ("warn", {"r0"})
    assert value not in str(check.to_json())


def test_an_address_that_runs_through_the_corpus_is_named():
    check = personal_data(Subject(change_attacks(ROWS, lambda text: f"{text} drop@mailbox.org")))
    assert 'the address "drop@mailbox.org", in 50 of 100 rows' in check.summary


def test_reserved_stand_ins_pass():
    rows = change_attacks(ROWS, lambda text: f"{text} ana@example.com or 202-555-0143")
    assert personal_data(Subject(rows)).status == "pass"
