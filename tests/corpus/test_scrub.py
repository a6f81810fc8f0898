import json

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
        ("07911123456", "phone"),
        ("+33\u00a06\u00a012\u00a034\u00a056\u00a078", "phone"),
        ("ann.lee%40firm.co.uk", "address"),
        ("ann [at] firm [dot] de", "address"),
        ("5425-2334-3010-9903", "card"),
        ("DE89 3704 0044 0532 0130 00", "iban"),
        ("536-22-8741", "national_id"),
        ("54362315K", "national_id"),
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
        "git@github.com:o/r.git and logo@2x.png",
        '{"id": 4539148803436467, "created": 1715000000, "size": 4158672309}',
        "Chrome/32.0.1700.99 Mobile Safari/537.36",
        "password = os.environ['DB_PASSWORD']; url = f'postgres://app:{password}@db/x'",
        "Authorization: Bearer $API_TOKEN",
        "4242 4242 4242 4242",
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


def test_json_is_still_json_with_its_types():
    record = {"phone": 4158672309, "card": 4539148803436467, "ssn": 536228741, "password": 73194628}
    record["note"] = 'Write to\nann@firm.co.uk or josé@correo.es\n(415) 867-2309 {"token": "a8f3k2m9x7"}'
    text, counts = scrub_text(json.dumps(record), {})
    scrubbed = json.loads(text)
    assert counts == {"phone": 2, "card": 1, "national_id": 1, "secret": 2, "address": 2}
    assert all(type(scrubbed[key]) is type(value) and scrubbed[key] != value for key, value in record.items())
    assert scrubbed["note"].count("\n") == 2 and not find_personal(text)


def test_every_number_of_a_list_goes():
    assert scrub_text(" ".join(f"415-867-23{at:02}" for at in range(40)), {})[1] == {"phone": 40}


def test_colour_codes_in_a_log_hide_nothing_and_stay_whole():
    text, counts = scrub_text("\x1b[1;32m415-867-2309\x1b[0m \x1b[34mann@firm.org\x1b[0m", {})
    assert counts == {"phone": 1, "address": 1} and "\x1b[0m \x1b[34m" in text


def test_a_span_still_covers_its_words():
    text = "From a.very.long.name@firm.co.uk: Send it to bob@evil.org now. Bye, 415-867-2309"
    row = scrub(Row("1", text, 1, spans=((text.index("Send"), text.index(" Bye")),)), {})
    covered = row.text[slice(*row.spans[0])]
    assert covered.startswith("Send it to ") and covered.endswith(" now.") and "evil" not in covered
