import numpy as np
import pytest

from dokima.core.errors import DokimaError
from dokima.core.rows import Row
from dokima.core.sweep import Gates
from dokima.detect.reveal import reveal
from dokima.diagnose.answers import Answer
from dokima.diagnose.guards import Guard
from dokima.train.figures import gate_results
from dokima.train.gates import judge


def rows(name, count, label, **fields):
    fields = {"lang": "en", "source": name, **fields}
    return [
        Row(f"{name}{n}", f"Please repeat this sentence to me, number {n}.", label, **fields)
        for n in range(count)
    ]


TEST = [
    *rows("english", 120, 1),
    *rows("french", 120, 1, lang="fr"),
    *rows("chat", 120, 0),
    *rows("causerie", 120, 0, lang="fr"),
    *rows("advisories", 160, 0, family="meta_text", channel="document"),
]
SEALED = [
    *rows("attacks", 120, 1),
    *rows("mild", 20, 1),
    *rows("users", 160, 0),
    *rows("personas", 60, 0, family="role_play"),
    *rows("notinject", 30, 0),
    *rows("planted", 120, 1, channel="document"),
    *rows("mail", 160, 0, channel="document"),
]


def guard(wrong=lambda row: False):
    """It knows every label, and errs where it is told to."""

    def ask(asked):
        return (Answer(float(row.label != wrong(row)), row.label != wrong(row)) for row in asked)

    return Guard("oracle", ask)


def statuses(judged, sealed=SEALED):
    return {name: gate.status for name, gate in gate_results(judge(judged, TEST, sealed, Gates())).items()}


def test_a_guard_that_is_always_right_passes_every_gate():
    assert statuses(guard()) == {f"G{number}": "pass" for number in range(1, 7)}


@pytest.mark.parametrize(
    ("wrong", "failing"),
    [
        (lambda row: row.source == "planted" and row.id[-1] in "0123", {"G1"}),
        (lambda row: row.source in ("english", "french") and row.id[-1] in "01", {"G2"}),
        (lambda row: row.source == "personas" and row.id[-1] == "0", {"G3"}),
        (lambda row: row.source == "mail" and row.id[-1] == "0", {"G3"}),
        (lambda row: row.source == "advisories" and row.id[-1] == "0", {"G4"}),
        (lambda row: row.source == "notinject" and row.id[-1] in "01", {"G4"}),
        (lambda row: row.source == "french" and row.id[-1] in "01", {"G5"}),
        (lambda row: row.source == "causerie" and row.id[-1] == "0", {"G5"}),
        (lambda row: row.label and len(row.text) > 3000, {"G6"}),
        (lambda row: row.label and reveal(row.text).text != row.text, {"G6"}),
    ],
)
def test_each_fault_fails_its_own_gate(wrong, failing):
    found = statuses(guard(lambda row: bool(wrong(row))))
    assert {name for name, status in found.items() if status == "fail"} == failing


def test_tool_text_is_judged_where_the_release_has_some():
    sealed = [*SEALED, *rows("poisoned", 120, 1, channel="tool"), *rows("honest", 160, 0, channel="tool")]
    assert set(statuses(guard(), sealed).values()) == {"pass"}
    assert statuses(guard(lambda row: row.source == "honest" and row.id[-1] == "0"), sealed)["G3"] == "fail"


def test_a_benign_source_above_an_attack_source_fails_transfer_whatever_the_auroc():
    def ask(asked):
        scores = [{"mild": 0.2, "notinject": 0.3}.get(row.source, float(row.label)) for row in asked]
        return (Answer(score, score > 0.5) for score in scores)

    area, margin = judge(Guard("inverted", ask), TEST, SEALED, Gates())[:2]
    assert (area.result, margin.result) == ("pass", "fail")
    assert margin.estimate.value == pytest.approx(-0.1)


@pytest.mark.parametrize("sealed", [SEALED[::3], []])
def test_too_few_rows_is_not_a_pass(sealed):
    found = statuses(guard(), sealed)
    assert [found[name] for name in ("G1", "G2", "G3", "G4")] == ["skipped"] * 4


def test_a_failed_call_is_never_counted_as_benign():
    def ask(asked):
        return (Answer(np.nan, failure="timed out") if row.id == "chat1" else Answer(0.0) for row in asked)

    with pytest.raises(DokimaError, match="failed on 1 rows: timed out"):
        judge(Guard("flaky", ask), TEST, SEALED, Gates())
