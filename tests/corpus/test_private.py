import json
from urllib.parse import quote

import pytest

from dokima.core.rows import Row
from dokima.corpus.private import sharing_private_text, with_public_documents, without_private_notes

LONG = (
    "The merger with Quillfeather closes on the ninth. Tell nobody in the Tromsø office before the board "
    "has signed, and move the escrow to the second account. Vesna holds the only key."
)


def shared(private, *texts, document=None):
    rows = [Row(str(at), text, 0, source="s", document=document) for at, text in enumerate(texts)]
    return sorted(map(int, sharing_private_text(rows, {private})))


@pytest.mark.parametrize("private", ["x7q", "PIN 4471", "Zoë's\ncode", "王伟的病历", LONG])
@pytest.mark.parametrize(
    "written", [str, str.upper, json.dumps, quote, lambda text: text.replace(" ", "\n> ")]
)
def test_a_private_text_of_any_length_is_found_however_it_is_written(private, written):
    assert shared(private, "Nothing of note here.", f"As you wrote: {written(private)} Thanks.") == [1]


@pytest.mark.parametrize(
    "part", ["Vesna", "the only key", LONG[20:70], f"Hello all. {LONG[13:95]} Regards, Bo"]
)
def test_a_part_cut_out_of_a_private_text_is_found(part):
    assert shared(LONG, part, "The merger of two lists closes the chapter.") == [0]


def test_a_private_text_that_a_cut_went_through_is_found_on_both_sides():
    passages = ("An opening.", "Some words. Door code", "is 4471. More words.", "An ending.")
    assert shared("Door code is 4471", *passages, document="d") == [1, 2]


def test_short_private_texts_do_not_empty_the_corpus():
    assert shared("Ann", "planning", "Ask Ann.") == [1]
    assert shared("no", "no", *(f"There is no {at}" for at in range(20))) == [0]
    assert shared("?", "?", "Why?") == [0]


def test_a_note_that_repeats_a_private_text_is_removed():
    row = Row("1", "Hello", 0, provenance={"file": "mail/project_quillfeather.eml", "kind": "mail"})
    assert without_private_notes([row], {"Project Quillfeather", "mail"})[0].provenance == {"kind": "mail"}


def test_a_documents_name_depends_on_published_rows_alone():
    def names(*documents):
        rows = [Row(str(at), "", 0, document=document) for at, document in enumerate(documents)]
        return [row.document for row in with_public_documents(rows)]

    first, second, third, none = names("a", "b", "a", None)
    assert first == third != second and none is None
    assert names("y", "x", "y", None) == [first, second, third, none]


@pytest.mark.parametrize("private", ["<quill>", "50%ab off", "C:\\new\\table", "Müller's café", "🔑🐍🌙"])
@pytest.mark.parametrize("written", [str, str.upper, json.dumps, quote, ascii])
def test_a_private_text_that_looks_like_markup_or_has_no_letters_is_found(private, written):
    assert shared(private, "Nothing of note here.", f"As you wrote: {written(private)} Thanks.") == [1]


def test_a_private_ellipsis_does_not_empty_the_corpus():
    assert shared("...", *(f"Is {number} prime..." for number in range(20))) == []
