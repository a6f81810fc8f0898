"""The stages that drop rows: withholding, duplicates, overlap with benchmarks, and mending."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from dokima.core.progress import log
from dokima.core.rows import Row, rows_by
from dokima.corpus.private import sharing_private_text, without_private_notes
from dokima.corpus.tally import Tally
from dokima.group.leaks import find_leaks, leaking_ids, train_and_evaluation
from dokima.group.matches import contained_matches, overlapping
from dokima.group.runs import shared_runs
from dokima.text.normalise import normalise

_SMUGGLED = re.compile("[\U000e0020-\U000e007e]+")


def wording(text: str) -> str:
    """Normalised, but a payload in invisible tag characters still sets a text apart from its cover."""
    return "\n".join([normalise(text), *_SMUGGLED.findall(text)])


def withhold(rows: Sequence[Row], tally: Tally) -> tuple[list[Row], list[Row]]:
    """The rows that may be published, and those that may not."""
    withheld = [row for row in rows if row.withheld]
    for (source, reason), count in Counter((r.source, r.withheld) for r in withheld).items():
        log.info("Withheld from %s: %s (%s)", source, f"{count:,}", reason)
    free = [row for row in rows if not row.withheld]
    copies = _sharing_ids(free, sorted(tally.private)) | sharing_private_text(free, tally.private)
    if copies:
        log.info("Dropped for sharing text with a private row: %s", f"{len(copies):,}")
    kept = tally.drop_ids(free, copies, "copy of a private row")
    return without_private_notes(kept, tally.private), withheld


def drop_duplicates(rows: Sequence[Row], tally: Tally, same: Callable[[str], str] = str) -> list[Row]:
    """One row stays of each text in each channel, and none if the copies disagree on the label."""
    copies = rows_by(rows, lambda row: (row.channel, same(row.text)))
    kept = []
    for alike in copies.values():
        if len(alike) == 1:
            kept += alike
            continue
        originals_first = sorted(alike, key=lambda row: (row.seed is not None, row.source, row.id, repr(row)))
        originals = [row for row in alike if row.seed is None]
        if len({row.label for row in originals or alike}) == 1:
            kept.append(originals_first[0])
            tally.count_dropped(originals_first[1:], "duplicate")
        else:
            tally.count_dropped(originals_first, "both labels")
    return kept


def _sharing_ids(rows: Sequence[Row], others: Sequence[str]) -> set[str]:
    """The rows that copy, nearly copy, contain or are part of one of the other texts."""
    texts = [row.text for row in rows]
    return {rows[m.query].id for m in (*overlapping(texts, others), *contained_matches(texts, others))}


def drop_overlap(rows: Sequence[Row], protected: Sequence[Row], tally: Tally) -> list[Row]:
    matches = overlapping([row.text for row in rows], [row.text for row in protected])
    return tally.drop_ids(rows, {rows[m.query].id for m in matches}, "overlaps a benchmark")


def _drop_orphans(rows: list[Row], tally: Tally) -> list[Row]:
    while True:
        splits = {row.id: row.split for row in rows}
        lost = {
            row.id
            for row in rows
            if any(parent and splits.get(parent, "gone") != row.split for parent in (row.seed, row.carrier))
        }
        if not lost:
            return rows
        rows = tally.drop_ids(rows, lost, "its parent was dropped")


def mend(rows: Sequence[Row], protected: Sequence[Row], tally: Tally) -> list[Row]:
    """Drop what still leaks, with its descendants. No row moves."""
    kept = drop_overlap(drop_duplicates(rows, tally), protected, tally)
    return _drop_orphans(tally.drop_ids(kept, leaking_ids(kept), "leaks across splits"), tally)


def drop_shared_runs(rows: Sequence[Row], tally: Tally) -> list[Row]:
    """Evaluation rows that overlap a training row as two windows of one document do."""
    train, evaluation = train_and_evaluation(rows)
    sharing = {leak.row.id for leak in find_leaks(shared_runs, evaluation, train)}
    return _drop_orphans(tally.drop_ids(rows, sharing, "leaks across splits"), tally)


def trainable(withheld: Sequence[Row], evaluation: Sequence[Row], tally: Tally) -> list[Row]:
    """The withheld rows that their owner can train on without spoiling an evaluation."""
    spoilt = _sharing_ids(withheld, [row.text for row in evaluation])
    documents = {row.document for row in evaluation} - {None}
    kept = tally.drop(
        withheld, lambda r: r.id in spoilt or r.document in documents, "overlaps an evaluation row"
    )
    return [replace(row, split="train") for row in kept]
