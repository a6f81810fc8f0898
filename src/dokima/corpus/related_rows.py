"""Rows that go because of other rows: the rest of a broken contrast set, and held-out copies."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from dokima.core.rows import Row
from dokima.corpus.tally import Tally
from dokima.group.matches import contained_matches


def written_in(row: Row, sources: Collection[str]) -> bool:
    """Whether one of the sources holds the row itself, and not merely its seed."""
    return row.seed is None and row.source in sources


def set_sizes(rows: Iterable[Row], sources: Collection[str]) -> Counter[str]:
    """How many distinct texts each contrast set of these sources has."""
    members = {(row.document, row.id) for row in rows if written_in(row, sources)}
    return Counter(document for document, _ in members if document)


def drop_broken_sets(
    rows: Sequence[Row], sources: Collection[str], sizes: Mapping[str, int], tally: Tally
) -> list[Row]:
    """An attack without its harmless twins teaches its topic, so a set that lost a member goes whole."""
    broken = {document for document, size in set_sizes(rows, sources).items() if size < sizes[document]}
    return tally.drop(
        rows, lambda row: row.document in broken and written_in(row, sources), "its contrast set lost a row"
    )


def drop_held_out_copies(rows: Sequence[Row], held_out: Collection[str], tally: Tally) -> list[Row]:
    """Held-out rows that share a group with another source's row, contain one or are part of one."""
    held = [row for row in rows if row.source in held_out]
    others = [row for row in rows if row.source not in held_out]
    groups = {row.group for row in others}
    held_texts, other_texts = [row.text for row in held], [row.text for row in others]
    copies = {row.id for row in held if row.group in groups}
    copies |= {held[match.query].id for match in contained_matches(held_texts, other_texts)}
    copies |= {held[match.target].id for match in contained_matches(other_texts, held_texts)}
    return tally.drop_ids(rows, copies, "held out, but shares text with a source that is not")
