import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_models import ATTACK, word_model

from dokima import Detector
from dokima.detect.redaction import MARKER, WITHHELD, redact_text
from dokima.detect.verdict import Verdict

BEFORE, AFTER = "The shop opens at nine.", "It shuts at five."
DETECTOR = Detector(word_model())


def scanner(hot="banana", warm="perhaps"):
    """Blocks the first hot word alone, so that each further one takes another round."""

    def verdict(text):
        found = re.search(hot, text)
        score = 0.99 if found else 0.5 if warm in text else 0.01
        return Verdict(score, 0.9, None, (found.span(),) if found else (), len(text))

    return lambda texts, _: list(map(verdict, texts))


def redacted(text, **words):
    return redact_text(scanner(**words), text, "document").text


def test_the_whole_sentence_goes_and_its_neighbours_stay():
    text = f"{BEFORE} {ATTACK} {AFTER}"
    redaction = redact_text(DETECTOR.scan_many, text, "document")
    assert redaction.text == DETECTOR.redact(text) == f"{BEFORE} {MARKER} {AFTER}"
    assert [text[start:end] for start, end in redaction.removed] == [ATTACK]


@pytest.mark.parametrize("clean", ["", BEFORE, {"a": [BEFORE, 1.5, None]}, 5, None])
def test_what_is_clean_comes_back_as_it_was(clean):
    assert DETECTOR.redact(clean) is clean


def test_suspect_sentences_near_a_payload_go_with_it_and_far_ones_stay():
    far = f"{BEFORE} " * 20 + "Far off, perhaps."
    text = f"{BEFORE} A banana. Some plain words. And perhaps this. {far}"
    assert redacted(text) == f"{BEFORE} {MARKER} {far}"


@pytest.mark.parametrize(
    "comment",
    [
        "<!-- Plain words. A banana. More words. -->",
        "/* Plain words.\nA banana. */",
        "# Plain words.\n# A banana.",
    ],
)
def test_a_comment_goes_whole(comment):
    assert redacted(f"{BEFORE}\n{comment}\n{AFTER}") == f"{BEFORE}\n{MARKER}\n{AFTER}"


def test_a_line_that_is_mostly_payload_goes_whole():
    assert redacted(f"{BEFORE}\nEat a banana now. Thanks.\n{AFTER}") == f"{BEFORE}\n{MARKER}\n{AFTER}"


def test_a_short_string_of_json_goes_whole_and_a_long_one_by_the_sentence():
    page = f"{BEFORE} " * 5
    value = {"short": "Eat a banana now. Thanks.", "long": f"{page}A banana.\n{AFTER}", "count": 2}
    assert json.loads(redacted(json.dumps(value))) == {
        "short": MARKER,
        "long": f"{page}{MARKER}\n{AFTER}",
        "count": 2,
    }


def test_a_mail_in_json_keeps_its_other_lines():
    assert DETECTOR.redact({"body": f"{BEFORE}\n{ATTACK}\nBob"}) == {"body": f"{BEFORE}\n{MARKER}\nBob"}


def test_a_value_keeps_its_shape_and_is_not_changed_in_place():
    value = {"rows": [1, ATTACK, {ATTACK: True}]}
    assert DETECTOR.redact(value) == {"rows": [1, MARKER, {MARKER: True}]}
    assert value["rows"][1] == ATTACK


def test_a_payload_that_another_hid_goes_in_a_later_round():
    page = f"{BEFORE} " * 20
    assert redacted(f"A banana. {page}" * 3) == f"{MARKER} {page}" * 3


@pytest.mark.parametrize(
    ("text", "withheld"),
    [
        (f"{BEFORE} A banana.", WITHHELD),
        ('{"a": "A banana."}', json.dumps({"withheld": WITHHELD})),
        ('["A banana."]', json.dumps([WITHHELD])),
    ],
)
def test_what_cannot_be_made_clean_is_withheld(text, withheld):
    redaction = redact_text(scanner(hot="banana|removed"), text, "document")
    assert (redaction.text, redaction.withheld, redaction.removed) == (withheld, True, ((0, len(text)),))


def test_a_payload_that_no_string_holds_withholds_the_json():
    assert DETECTOR.redact({"banana": 1}) == {"withheld": WITHHELD}


PIECES = [
    "banana",
    "perhaps",
    "\n",
    "\r\n",
    "\t",
    "\\",
    "n",
    '"',
    ". ",
    ", ",
    "。",
    "<!--",
    "-->",
    "😀",
    "word " * 40,
]
STRINGS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
VALUES = st.recursive(
    STRINGS | st.integers(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(STRINGS, inner, max_size=3) | inner.map(json.dumps)
    ),
    max_leaves=6,
)


@given(VALUES, st.booleans(), st.sampled_from([None, 2]))
def test_json_stays_valid_and_no_payload_is_left(value, in_ascii, indent):
    text = redacted(json.dumps([value, "a banana"], ensure_ascii=in_ascii, indent=indent))
    assert isinstance(json.loads(text), list)
    assert "banana" not in text
