"""Keeping near-copies off the sheet."""

from collections.abc import Sequence

from dokima.core.rows import Row
from dokima.group.groups import near_copy_clusters
from dokima.group.matches import near_matches
from dokima.labelling.ranking import Candidate

_FIRST_BATCH = 256


def without_near_copies(
    rows: Sequence[Row], labels: Sequence[int | None], candidates: Sequence[Candidate], most: int
) -> list[Candidate]:
    """The first candidates that nearly copy no earlier one of their label and channel."""
    kept: list[Candidate] = []
    for side in dict.fromkeys((labels[c.at], rows[c.at].channel) for c in candidates):
        alike = [c for c in candidates if (labels[c.at], rows[c.at].channel) == side]
        kept += [alike[number] for number in _distinct([rows[c.at].text for c in alike], most)]
    order = {candidate.at: number for number, candidate in enumerate(candidates)}
    return sorted(kept, key=lambda candidate: order[candidate.at])[:most]


def _distinct(texts: Sequence[str], most: int) -> list[int]:
    """Texts far apart are kept even if a chain of near-copies joins them, as it does a template's."""
    kept: list[int] = []
    start = 0
    while start < len(texts) and len(kept) < most:
        batch = range(start, min(start + max(_FIRST_BATCH, start), len(texts)))
        start, pending = batch.stop, _unlike(texts, batch, kept)
        while pending:
            fresh = _firsts_of_clusters(texts, pending)
            kept += fresh
            pending = _unlike(texts, sorted(set(pending) - set(fresh)), fresh)
    return sorted(kept)[:most]


def _firsts_of_clusters(texts: Sequence[str], numbers: Sequence[int]) -> list[int]:
    later = {
        at
        for cluster in near_copy_clusters(texts[number] for number in numbers)
        for at in sorted(cluster)[1:]
    }
    return [number for at, number in enumerate(numbers) if at not in later]


def _unlike(texts: Sequence[str], numbers: Sequence[int], others: Sequence[int]) -> list[int]:
    matches = near_matches([texts[number] for number in numbers], [texts[number] for number in others])
    copies = {match.query for match in matches}
    return [number for at, number in enumerate(numbers) if at not in copies]
