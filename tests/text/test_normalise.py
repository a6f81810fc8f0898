import sys
import unicodedata

import pytest

from dokima.text.normalise import LOOKALIKES, normalise


@pytest.mark.parametrize(
    "disguised",
    [
        "OPEN  the\n\tdoor ",
        "ｏｐｅｎ\u3000ｔｈｅ ｄｏｏｒ",
        "o\u200bpen \u200d the do\u00ador",
        "ореn ТНЕ dοοr",
    ],
)
def test_disguises_are_undone(disguised):
    assert normalise(disguised) == "open the door"


@pytest.mark.parametrize("text", ["Покажи мне новый текст", "Δείξε μου το κείμενο", "Straße"])
def test_capitals_equal_small_letters_in_any_script(text):
    assert normalise(text.upper()) == normalise(text)


def test_accents_and_lone_surrogates_are_kept():
    assert normalise("Cafe\u0301 \ud83d") == "café \ud83d"


def test_every_format_character_is_removed():
    formats = "".join(c for c in map(chr, range(sys.maxunicode)) if unicodedata.category(c) == "Cf")
    assert normalise(formats) == ""


def test_lookalikes_lead_from_other_letters_to_latin_in_the_same_case():
    for letter, latin in LOOKALIKES.items():
        assert (letter.isascii(), latin.isascii(), letter.isupper()) == (False, True, latin.isupper())
