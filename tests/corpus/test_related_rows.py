from dataclasses import replace

from clean_corpus import clean_rows

from dokima.core.blueprint import Family
from dokima.corpus.quotas import Trimmer
from dokima.corpus.related_rows import drop_broken_sets, drop_held_out_copies, set_sizes
from dokima.corpus.tally import Tally


def triplets():
    return [replace(row, source="sets", document=f"set-{at // 3}") for at, row in enumerate(clean_rows(30))]


def test_a_contrast_set_that_loses_a_row_goes_whole():
    rows, tally = triplets(), Tally()
    variant = replace(rows[1], id="variant", seed=rows[1].id)  # it cannot stand in for the lost row
    kept = drop_broken_sets([*rows[1:], variant], ["sets"], set_sizes(rows, ["sets"]), tally)
    assert kept == [*rows[3:], variant]
    assert tally.sources["sets"].dropped == {"its contrast set lost a row": 2}


def test_other_sources_documents_may_lose_rows():
    rows = triplets()
    assert drop_broken_sets(rows[1:], [], set_sizes(rows, []), Tally()) == rows[1:]


def test_no_quota_cuts_a_contrast_set():
    rows = triplets()
    quotas = {row.family: Family(max=1) for row in rows}
    assert Trimmer(rows, 0).over_quota(quotas, True)
    assert not Trimmer(rows, 0, ["sets"]).over_quota(quotas, True)


def test_held_out_rows_that_share_text_with_trained_ones_go():
    rows = [replace(row, group=row.id) for row in clean_rows(8)]
    trained, held = rows[:4], [replace(row, source="held") for row in rows[4:]]
    held[0] = replace(held[0], group=trained[0].group)
    held[1] = replace(held[1], text=f"{held[1].text} {trained[1].text}")
    trained[2] = replace(trained[2], text=f"{trained[2].text} {held[2].text}")
    assert drop_held_out_copies(trained + held, ["held"], Tally()) == [*trained, held[3]]
