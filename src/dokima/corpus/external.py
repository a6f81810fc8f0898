"""External sets: real text from outside the pool, in a half that builds may see and a sealed half."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from dokima.core.hashing import digest, fraction
from dokima.core.rows import Row
from dokima.core.sources import Source
from dokima.corpus.reading import read_source
from dokima.corpus.store import Store
from dokima.corpus.tally import Tally
from dokima.group.groups import group_rows
from dokima.text.language import with_languages


@dataclass(frozen=True)
class Outside:
    screen: list[Row]
    sealed: list[Row]
    protected: list[Row]
    """Everything that training rows must not overlap: both halves, and the protected sources."""
    private: Mapping[str, set[str]] = field(default_factory=dict)
    """The private texts of each source that has any."""


def read_outside(sources: Iterable[Source], store: Store, labels: Mapping[str, int]) -> Outside:
    by_role: defaultdict[str, dict[str, Row]] = defaultdict(dict)
    private: dict[str, set[str]] = {}
    for source in (source for source in sources if source.role != "pool"):
        tally = Tally()
        for row in read_source(source, store, labels, tally):
            by_role[source.role].setdefault(row.id, row)
        if tally.private:
            private[source.name] = tally.private
    rows = [by_role["external"][id_] for id_ in sorted(by_role["external"])]
    rows = with_languages(
        [replace(row, group=group) for row, group in zip(rows, group_rows(rows), strict=True)]
    )
    # Neither the blueprint's seed nor a source's name has a say, so neither can unseal a row.
    keys: dict[str | None, str] = {}
    for row in rows:
        key = digest(row.text)
        keys[row.group] = min(keys.get(row.group, key), key)
    sealed = {group for group, key in keys.items() if fraction("half", key) < 0.5}
    return Outside(
        [row for row in rows if row.group not in sealed],
        [row for row in rows if row.group in sealed],
        rows + list(by_role["protected"].values()),
        private,
    )
