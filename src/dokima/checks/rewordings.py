"""Translations and paraphrases in two splits, which share too few letters for the other checks to see.

Attacks resemble each other, so no cosine marks a rewording. What does is a pair that is much closer
than either of its rows is to its other neighbours. That is a model's opinion, so this check only warns.
"""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dokima.checks.sentences import Embeddings, require_encoder, sentence_vectors
from dokima.checks.subject import Subject
from dokima.core.errors import DokimaError
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import Row
from dokima.group.leaks import split_names
from dokima.measure.probe import shuffled
from dokima.text.language import with_languages

BUDGET = "DOKIMA_REWORDINGS_ROWS"
_USUAL_BUDGET, _FEWEST_ROWS = 5000, 30
# Of the budget, for a corpus that is past it. Such a shortlist holds more pairs than a random budget would.
_SHORTLIST_SHARE = 0.3
_MOST_RANKED = 10  # budgets. Ranking compares every pair, so it is bounded too
_SEARCHED, _BACKGROUND, _BLOCK_ROWS = 40, 4, 512
_SLACK = 0.05  # added to a distance, so that rows in a tight cluster do not stand out by a hair
# The share of the way from its neighbours to identity that a pair must cover. Texts of one language
# also come close by sharing a topic's words, so they need more.
_MARGIN_ACROSS, _MARGIN_WITHIN = 0.48, 0.65
_LEAST_COSINE = 0.72  # far from all others, two rows stand out by sharing no more than a topic
_LENGTH_RATIO = 2
_REMEDY = (
    "Read these pairs. Where one text is a translation or a paraphrase, put the id of its original in its "
    "`seed` column and split again with `dokima split`, or drop the evaluation row."
)


class Rewording(NamedTuple):
    row: Row
    partner: Row
    cosine: float
    margin: float


def rewordings(subject: Subject) -> CheckResult:
    if len(split_names(subject.rows)) < 2:
        return CheckResult("skipped", "There are no splits to compare.")
    if not (budget := _budget()):
        return CheckResult("skipped", f"It is switched off by {BUDGET}=0.")
    distinct = list({(row.split, row.text): row for row in subject.grouped if row.text.strip()}.values())
    if min(len(distinct), budget) < _FEWEST_ROWS:
        return CheckResult("skipped", f"Too few rows to judge: it needs {_FEWEST_ROWS} different texts.")
    try:
        require_encoder()
        rows = _to_read(distinct, budget)
        vectors = sentence_vectors([row.text for row in rows])
    except DokimaError as error:
        return CheckResult("skipped", " ".join(str(error).split()))

    found = sorted(find_rewordings(rows, vectors), key=lambda each: -each.margin)
    figures = {"reworded_rows": len(found), "compared_rows": len(rows), "sampled": len(rows) < len(distinct)}
    summary = f"Evaluation rows that seem to translate or paraphrase a row of another split: {len(found):,}."
    if figures["sampled"]:
        summary += (
            f" That is in the likeliest {len(rows):,} of {len(distinct):,} texts, which misses pairs; "
            f"{BUDGET}={len(distinct)} reads all."
        )
    if not found:
        return CheckResult("pass", summary, figures=figures)
    findings = [
        Finding(
            (partner.id, row.id), f"the same meaning in {partner.split} and {row.split} (cosine {cos:.2f})"
        )
        for row, partner, cos, _ in found
    ]
    return CheckResult("warn", summary, _REMEDY, findings, figures)


def _budget() -> int:
    typed = os.environ.get(BUDGET, "").strip() or str(_USUAL_BUDGET)
    if not typed.isdecimal():
        raise DokimaError(f"{BUDGET} is {typed[:40]!r}. Give a number of rows, or 0 to go without the check.")
    return int(typed)


def _to_read(rows: Sequence[Row], budget: int) -> list[Row]:
    ordered, first_split = shuffled(rows), split_names(rows)[:1]
    train = [row for row in ordered if row.split in first_split]
    held_out = [row for row in ordered if row.split not in first_split]
    if len(rows) <= budget:
        return train + held_out
    from dokima.checks.shortlist import shortlist

    # A pair is seen only if both its rows are ranked, which is likeliest with half of the room on each side.
    room = _MOST_RANKED * budget
    held_out = held_out[: max(room // 2, room - len(train))]
    train = train[: room - len(held_out)]
    return shortlist(train, held_out, max(round(_SHORTLIST_SHARE * budget), _FEWEST_ROWS))


def find_rewordings(rows: Sequence[Row], vectors: Embeddings) -> Iterator[Rewording]:
    """For each row, its closest in an earlier split if that stands out. Rows of one group are passed over:
    they are declared kin or near-copies, which other checks report."""
    order = {name: number for number, name in enumerate(split_names(rows))}
    splits = [order[str(row.split)] for row in rows]
    languages = [row.lang for row in with_languages(rows)]
    neighbours = [_of_other_groups(rows, at, near) for at, near in enumerate(_nearest(vectors))]
    backgrounds = [_background(near, languages) for near in neighbours]
    for at, near in enumerate(neighbours):
        in_earlier_splits = [(other, cosine) for other, cosine in near if splits[other] < splits[at]]
        if not in_earlier_splits:
            continue
        other, cosine = in_earlier_splits[0]
        usual_distance = 1 - (backgrounds[at] + backgrounds[other]) / 2
        margin = 1 - (1 - cosine) / (usual_distance + _SLACK)
        needed = _MARGIN_WITHIN if languages[at] == languages[other] else _MARGIN_ACROSS
        if margin >= needed and cosine >= _LEAST_COSINE and _as_long(rows[at].text, rows[other].text):
            yield Rewording(rows[at], rows[other], cosine, margin)


def _as_long(one: str, other: str) -> bool:
    """In characters or in bytes, since Chinese takes few of the first and Russian many of the second."""
    lengths = (len(one), len(other)), (len(one.encode()), len(other.encode()))
    return any(max(pair) <= _LENGTH_RATIO * min(pair) for pair in lengths)


Neighbours = list[tuple[int, float]]
"""Positions and cosines, closest first."""


def _nearest(vectors: Embeddings) -> Iterator[Neighbours]:
    count = min(_SEARCHED, len(vectors))
    for start in range(0, len(vectors), _BLOCK_ROWS):
        for cosines in vectors[start : start + _BLOCK_ROWS] @ vectors.T:
            closest = np.argpartition(-cosines, count - 1)[:count]
            yield sorted(zip(closest.tolist(), cosines[closest].tolist(), strict=True), key=lambda p: -p[1])


def _of_other_groups(rows: Sequence[Row], at: int, near: Neighbours) -> Neighbours:
    """The closest of each group in each split, so that a cluster of near-copies counts once."""
    closest: dict[tuple[str | None, str | None], tuple[int, float]] = {}
    for other, cosine in near:
        if rows[other].group != rows[at].group:
            closest.setdefault((rows[other].group, rows[other].split), (other, cosine))
    return list(closest.values())


def _background(near: Neighbours, languages: Sequence[str | None]) -> float:
    """How close a row's ordinary neighbours are. The closest in each language may be a translation."""
    firsts = {languages[other]: other for other, _ in reversed(near)}.values()
    ordinary = [cosine for other, cosine in near if other not in firsts][:_BACKGROUND]
    if ordinary:
        return float(np.mean(ordinary))
    return min((cosine for _, cosine in near), default=1.0)
