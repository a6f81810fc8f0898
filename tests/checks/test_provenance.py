from dataclasses import replace

import pytest
from clean_corpus import clean_rows, named

from dokima.checks.provenance import provenance
from dokima.checks.subject import Subject

ROWS = clean_rows(20)


@pytest.mark.parametrize(
    "changes", [{"source": None}, {"license": None}, {"seed": "gone"}, {"carrier": "gone"}]
)
@pytest.mark.parametrize(("release", "status"), [(True, "fail"), (False, "warn")])
def test_a_gap_fails_a_release_and_warns_a_user(changes, release, status):
    check = provenance(Subject([replace(ROWS[0], **changes), *ROWS[1:]], release=release))
    assert (check.status, named(check)) == (status, {"r0"})


def test_full_provenance_passes():
    assert provenance(Subject([replace(ROWS[0], seed="r1"), *ROWS[1:]], release=True)).status == "pass"
