"""The rows that an evaluation reads."""

from collections.abc import Sequence

from dokima.core.errors import DokimaError, did_you_mean
from dokima.core.progress import log
from dokima.core.rows import Row
from dokima.tables.names import split_name


def of_split(rows: Sequence[Row], asked: str | None) -> Sequence[Row]:
    """Unless told otherwise, rows that a detector may have been trained on are not allowed to flatter it."""
    splits = sorted({row.split for row in rows if row.split})
    if asked is None:
        chosen = ["test"] if "test" in splits else [name for name in splits if name != "train"]
        if chosen:
            log.info("Evaluating the split %s. For every row, give --split all", " and ".join(chosen))
        return [row for row in rows if not splits or row.split in chosen]
    name = split_name(asked)
    if name != "all" and name not in splits:
        raise DokimaError(f"--split {asked}: there is no such split.{did_you_mean(name, [*splits, 'all'])}")
    return [row for row in rows if name in ("all", row.split)]
