"""The two kinds of row that compete for a place on the sheet: doubtful traffic, and suspect labels."""

from collections.abc import Sequence
from dataclasses import replace

from dokima.labelling.near_copies import without_near_copies
from dokima.labelling.opinions import Opinion
from dokima.labelling.ranking import Candidate, best_first, doubtful, spread
from dokima.labelling.records import Records
from dokima.tables.labels import UNREVIEWED

_SHORTLIST = 10  # times the sheet's length: the doubtful rows among which kinds of text are told apart


def doubtful_traffic(records: Records, opinions: Sequence[Opinion], top: int) -> list[Candidate]:
    if None not in records.labels:
        return []
    ranked = best_first(doubtful(records.rows, records.labels, opinions))
    return spread(records.rows, without_near_copies(records.rows, records.labels, ranked, _SHORTLIST * top))


def unreviewed_first(records: Records, suspects: Sequence[Candidate]) -> list[Candidate]:
    """A label that a person gave or confirmed comes after all the rest, so that each round shows new rows."""
    statuses = records.statuses
    return [
        each
        if statuses[each.at] == UNREVIEWED
        else replace(each, worth=each.worth - 1, reason=f"reviewed before; {each.reason}")
        for each in suspects
    ]
