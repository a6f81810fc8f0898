import os
from functools import partial

import pytest
from clean_corpus import clean_rows

from dokima.checks import run
from dokima.checks.background import in_background
from dokima.checks.subject import Subject


def test_the_call_is_made_in_another_process():
    with in_background(os.getpid) as result:
        assert result() != os.getpid()


def test_an_error_is_raised_in_the_caller():
    with in_background(partial(int, "x")) as result, pytest.raises(ValueError, match="invalid literal"):
        result()


def test_an_audit_is_the_same_on_one_core_and_on_two(monkeypatch):
    monkeypatch.setattr(run, "_WORTH_A_PROCESS_CHARS", 0)
    subject, checks = Subject(clean_rows()[:200]), [run.label_scope, run.labels, run.personal_data]
    audits = []
    for cores in (1, 2):
        monkeypatch.setattr(run, "allowed_threads", lambda cores=cores: cores)
        audits.append(list(run.run_checks(subject, checks).checks.items()))
    assert audits[0] == audits[1]
