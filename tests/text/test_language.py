import pytest

from dokima.text.language import language_of


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("Où se trouve la gare la plus proche, s'il vous plaît ?", "fr"),
        ("Где находится ближайший вокзал?", "ru"),
        ("最寄りの駅はどこですか", "ja"),
        ("hi there", "en"),
        ("12345", "en"),
    ],
)
def test_a_language_is_named_only_on_enough_evidence(text, lang):
    assert language_of(text) == lang
