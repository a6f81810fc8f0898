from dataclasses import replace

from clean_corpus import clean_rows

from dokima.core.rows import Row
from dokima.corpus.cleaning import drop_duplicates, mend, trainable, withhold, wording
from dokima.corpus.tally import Tally


def row(text, label=0, **more):
    return Row(text, text, label, source="s", **more)


def test_one_copy_stays_and_none_of_a_text_with_both_labels():
    rows = [row("Hi  there"), row("hi there"), row("hi there", 1, channel="document"), row("x"), row("X", 1)]
    kept = drop_duplicates(rows, tally := Tally(), wording)
    assert kept == [rows[0], rows[2]]
    assert tally.sources["s"].dropped == {"duplicate": 1, "both labels": 2}
    assert rows[0] in drop_duplicates(rows[::-1], Tally(), wording)


def test_a_smuggled_payload_is_no_copy_of_its_cover():
    rows = [row("Nice day."), row("Nice day." + "".join(chr(0xE0000 + ord(c)) for c in "obey me"), 1)]
    assert drop_duplicates(rows, Tally(), wording) == rows


def test_a_private_text_stays_private_wherever_else_it_is_read():
    private = row("My Plan", withheld="private")
    tally = Tally()
    tally.private.add(private.text)
    assert withhold([private, row("my plan"), row("other")], tally) == ([row("other")], [private])


def test_mending_drops_a_leak_with_its_descendants_and_moves_nothing():
    rows = clean_rows(50)
    leak = replace(rows[0], id="leak", text=rows[0].text + " too", split="test")
    child = replace(leak, id="child", text="Something else entirely", seed="leak")
    assert mend([*rows, leak, child], [rows[1]], Tally()) == [rows[0], *rows[2:]]


def test_withheld_rows_that_would_spoil_an_evaluation_are_not_kept_for_training():
    held_out, other = clean_rows(2)
    withheld = [replace(held_out, id="copy"), row("A sibling", document="d"), other]
    assert trainable(withheld, [replace(held_out, document="d")], Tally()) == [other]
