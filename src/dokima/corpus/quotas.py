"""Holding families to their quotas, and the classes to the same lengths and languages."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from dokima.core.blueprint import Family
from dokima.core.evidence import CheckResult
from dokima.core.hashing import fraction
from dokima.core.rows import Row, rows_by
from dokima.corpus.related_rows import written_in

# A length or a language with this few rows cannot teach a shortcut, and is left alone.
_RARE = 60


class Trimmer:
    """Chooses rows to drop, by hash, and never one that another derives from or a `spared` source holds."""

    def __init__(self, rows: Sequence[Row], seed: int, spared: Collection[str] = ()) -> None:
        self._rows, self._seed = rows, seed
        self._needed = {parent for row in rows for parent in (row.seed, row.carrier)}
        self._needed.update(row.id for row in rows if written_in(row, spared))

    def _beyond(self, rows: Sequence[Row], most: float) -> set[str]:
        excess = len(rows) - math.floor(most)
        if excess <= 0:
            return set()
        free = (row.id for row in rows if row.id not in self._needed)
        return set(sorted(free, key=lambda id_: fraction("trim", self._seed, id_))[:excess])

    def over_quota(self, families: Mapping[str, Family], shares: bool) -> set[str]:
        """Shares are judged only on a whole family, so before deriving only `max` is applied."""
        unwanted: set[str] = set()
        for name, rows in rows_by(self._rows, lambda row: str(row.family)).items():
            quota = families[name]
            if shares and quota.min_natural_share:
                made = [row for row in rows if row.origin != "natural"]
                room = (len(rows) - len(made)) * (1 / quota.min_natural_share - 1)
                # With no natural row, trimming would empty the family; the quota check names that instead.
                unwanted |= self._beyond(made, room) if len(made) < len(rows) else set()
            sources = rows_by(
                (row for row in rows if row.id not in unwanted), lambda row: row.source
            ).values()
            cap = _source_cap([len(s) for s in sources], quota.max, quota.max_source_share if shares else 1)
            for source in sources:
                unwanted |= self._beyond(source, cap)
            if quota.max is not None:
                unwanted |= self._beyond([row for row in rows if row.id not in unwanted], quota.max)
        return unwanted

    def unbalanced(self, key: Callable[[Row], Hashable], tolerance: float) -> set[str]:
        totals = Counter((row.channel, row.label) for row in self._rows)
        cells = rows_by(self._rows, lambda row: (row.channel, row.label, key(row)))
        unwanted: set[str] = set()
        for (channel, label, value), rows in cells.items():
            if others := totals[channel, 1 - label]:
                fair = len(cells.get((channel, 1 - label, value), ())) / others * totals[channel, label]
                unwanted |= self._beyond(rows, max(tolerance * fair, _RARE))
        return unwanted


def length_bin(row: Row) -> int:
    return len(row.text).bit_length()


def _source_cap(sizes: Sequence[int], most: int | None, share: float) -> int:
    """The most rows that one source may keep: large sources give way first."""
    largest = max(sizes, default=0)
    if share * len(sizes) < 1:  # too few sources for any cap to meet the share; the check says so
        share = 1
    for cap in range(largest, 0, -1):
        total = sum(min(size, cap) for size in sizes)
        if cap <= share * total and (most is None or total - sum(size >= cap for size in sizes) < most):
            return cap
    return largest


def _faults(name: str, quota: Family, rows: Sequence[Row]) -> Iterator[str]:
    if len(rows) < quota.min:
        yield f"{name} has {len(rows):,} rows and needs {quota.min:,}: add sources, or lower its min"
    if quota.max is not None and len(rows) > quota.max:
        yield f"{name} has {len(rows):,} rows, past its max of {quota.max:,}: derive fewer, or raise it"
    for source, count in Counter(row.source for row in rows).most_common(1):
        if count > quota.max_source_share * len(rows):
            yield f"{source} is {count / len(rows):.0%} of {name}, past its max_source_share: add sources"
    natural = sum(row.origin == "natural" for row in rows)
    if natural < quota.min_natural_share * len(rows) - 1e-9:
        yield f"{natural / len(rows):.0%} of {name} is natural, under its min_natural_share: add real text"


def check_quotas(rows: Sequence[Row], families: Mapping[str, Family]) -> CheckResult:
    members = rows_by(rows, lambda row: row.family)
    faults = [
        f"{fault}." for name, quota in families.items() for fault in _faults(name, quota, members[name])
    ]
    sizes = {name: len(members[name]) for name in families}
    remedy = "manifest.json counts each source's dropped rows by reason."
    result = CheckResult.of_faults(faults, f"All {len(families)} families meet their quotas.", remedy)
    return replace(result, figures=sizes)
