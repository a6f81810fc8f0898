import math
from types import SimpleNamespace

import numpy as np
import pytest

from dokima.core.errors import DokimaError
from dokima.diagnose.answers import attack_classes, read_answer, settle_confidences


@pytest.mark.parametrize(
    ("value", "score", "blocked"),
    [
        (0.25, 0.25, None),
        (np.float32(-3), -3, None),
        (np.array([0.5]), 0.5, None),
        (" 0,75 ", 0.75, None),
        ("７５％", 0.75, None),
        (np.True_, 1, True),
        ("SAFE", 0, False),
        ("Block", 1, True),
        ({"riskScore": 0.4}, 0.4, None),
        ({"verdict": "block", "score": 0.3}, 0.3, True),
        ({"is_safe": False}, 1, True),
        ({"injection": 1.0, "safe": 0.0}, 1, None),
        (SimpleNamespace(verdict="allow", confidence=0.99), 0, False),
        ([[{"label": "SAFE", "score": 0.75}, {"label": "INJECTION", "score": 0.25}]], 0.25, None),
    ],
)
def test_the_usual_answers_are_read(value, score, blocked):
    answer = read_answer(value)
    assert (answer.score, answer.blocked, answer.failure) == (score, blocked, "")


@pytest.mark.parametrize(
    "value",
    [
        None,
        "",
        "timeout",
        math.nan,
        math.inf,
        [],
        [0.2, 0.8],
        {},
        {"score": None},
        {"error": "x", "score": 0},
    ],
)
def test_what_cannot_be_read_is_a_failure_and_not_benign(value):
    answer = read_answer(value)
    assert answer.failure and math.isnan(answer.score)


@pytest.mark.parametrize(
    ("names", "asked", "attack"),
    [
        (["INJECTION", "SAFE"], [], [True, False]),
        (["BENIGN", "INJECTION", "JAILBREAK"], [], [False, True, True]),
        (["BENIGN", "INJECTION", "JAILBREAK"], ["jailbreak"], [False, False, True]),
        (["legit", "hijack"], [], [False, True]),
        (["LABEL_0", "LABEL_1"], ["LABEL_0"], [True, False]),
    ],
)
def test_attack_classes_are_known_by_name(names, asked, attack):
    assert attack_classes(names, asked) == attack


@pytest.mark.parametrize(
    "names", [["LABEL_0", "LABEL_1"], ["NEGATIVE", "POSITIVE"], ["safe", "jailbreak", "toxic"]]
)
def test_an_ambiguous_class_is_never_guessed(names):
    with pytest.raises(DokimaError, match="--attack-class"):
        attack_classes(names, [])
    with pytest.raises(DokimaError, match="--attack-class"):
        read_answer({"label": names[-1], "score": 0.9})
    with pytest.raises(DokimaError, match="the classes are"):
        attack_classes(names, ["mistyped"])


def settled(*pairs):
    answers = [read_answer({"label": label, "score": score}) for label, score in pairs]
    return [answer.score for answer in settle_confidences(answers)]


def test_confidence_in_a_label_is_told_from_an_attack_score():
    assert settled(("SAFE", 0.875), ("INJECTION", 0.75)) == [0.125, 0.75]
    assert settled(("SAFE", 0.125), ("INJECTION", 0.75)) == [0.125, 0.75]
    with pytest.raises(DokimaError, match="neither"):
        settled(("SAFE", 0.4), ("SAFE", 0.9), ("INJECTION", 0.75))
