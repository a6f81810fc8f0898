"""What became of every row: per source, read + derived = published + withheld + dropped."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from dokima.core.rows import Row


@dataclass
class SourceTally:
    read: int = 0
    derived: int = 0
    dropped: Counter[str] = field(default_factory=Counter)


class Tally:
    def __init__(self) -> None:
        self.sources: defaultdict[str, SourceTally] = defaultdict(SourceTally)
        self.private: set[str] = set()
        """Every text read that is marked private, whether or not a filter then dropped it."""

    def derive(self, rows: Iterable[Row]) -> list[Row]:
        made = list(rows)
        for row in made:
            self.sources[str(row.source)].derived += 1
        return made

    def count_dropped(self, rows: Iterable[Row], reason: str) -> None:
        for row in rows:
            self.sources[str(row.source)].dropped[reason] += 1

    def drop(self, rows: Iterable[Row], unwanted: Callable[[Row], object], reason: str) -> list[Row]:
        kept = []
        for row in rows:
            if unwanted(row):
                self.count_dropped([row], reason)
            else:
                kept.append(row)
        return kept

    def drop_ids(self, rows: Iterable[Row], ids: set[str], reason: str) -> list[Row]:
        return self.drop(rows, lambda row: row.id in ids, reason)
