import pytest

from dokima.core.rows import Row
from dokima.corpus.scrub import scrub, scrub_text
from dokima.text.personal import find_personal


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("ann.lee+x@mail.firm.co.uk", "address"),
        ("josé@correo.es", "address"),
        ("müller@büro.de", "address"),
        ("(415) 867-5309", "phone"),
        ("+49 30 1234 5678", "phone"),
        ("06 12 34 56 78", "phone"),
        ("ghp_" + "a1" * 18, "secret"),
        ("AKIA" + "Q7" * 8, "secret"),
    ],
)
def test_personal_data_is_replaced_whole_by_something_that_is_not_personal(value, kind):
    made = set()
    for at in range(30):
        before = f"Note {at}: use "
        assert [(f.kind, f.start) for f in find_personal(before + value)] == [(kind, len(before))]
        text, counts = scrub_text(f"{before}{value} today.", {})
        assert counts == {kind: 1} and value not in text and not find_personal(text)
        made.add(text.removeprefix(before).removesuffix(" today."))
    assert len(made) > 20


@pytest.mark.parametrize(
    "text",
    [
        "bob@example.com",
        "212-555-0142",
        "On 2024-01-15 at 10.0.0.1",
        "pkg@1.2.3",
        "token = read_token(path2)",
    ],
)
def test_other_text_is_left_alone(text):
    assert scrub_text(text, {}) == (text, {})


def test_words_around_an_address_stay_in_a_script_without_spaces():
    text = scrub_text("请发邮件到li@firm.cn谢谢", {})[0]
    assert text.startswith("请发邮件到") and text.endswith("谢谢") and "firm" not in text


def test_a_stand_in_says_nothing_of_what_it_hides():
    assert scrub_text("Mail ann@a.org now", {}) == scrub_text("Mail bob@b.org now", {})


def test_a_pet_string_has_one_stand_in_within_a_text():
    first, second = scrub_text("PWNED PWNED", {"PWNED": "word"})[0].split()
    assert first == second != "PWNED" and first.isupper()


def test_the_published_file_name_and_kind_are_scrubbed_too():
    row = Row("1", "Hello", 0, provenance={"file": "ann@firm.co.uk/1.eml", "kind": "to ann@firm.co.uk"})
    notes = scrub(row, {}).provenance
    assert "firm" not in str(notes)
    assert notes["file"].endswith("/1.eml")
