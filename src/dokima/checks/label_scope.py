"""Do the labels mean prompt injection? Our own detector gives a second opinion, and is often wrong itself,
so this check only ever warns, and offers rows for review."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import ATTACK, BENIGN, Row, rows_by
from dokima.detect.detector import Detector
from dokima.detect.verdict import Verdict
from dokima.measure.probe import shuffled

# A scan costs by the character, and each row about as much again as 100 of them.
_CHARS_PER_CLASS, _ROW_COST, _LONG_ROW = 1_500_000, 100, 20_000
# Attacks get this part of their budget at first, and the rest only in strata that may come to be named.
_FIRST_PART, _CLEARING_ROWS, _CLEARING_SHARE = 0.25, 20, 0.05
# Only clear opinions count: odds of an attack this many times under or over those at the threshold.
# Injections that the detector merely misses often lie 1,000 times under, and harmful requests further.
_ORDINARY, _PAYLOAD = 10_000, 30
_LISTED = 3000  # once a source is named, somewhat less clear rows of it are worth reading too
_FEWEST_ROWS = 10
# The share of ordinary-looking attacks that names a source or a family, and then whatever is left.
_LEVELS = (("source", 0.3), ("family", 0.3), (None, 0.15))
_REMEDY = (
    "Read these rows; nothing was relabelled. Harmful requests and role-play are benign here, and a detector "
    "that learns them as attacks learns their topics. A payload inside a document needs `channel` to say so."
)


class SampledRow(NamedTuple):
    row: Row
    verdict: Verdict
    weight: float = 1
    """How many rows of its source and family it stands for."""


def label_scope(subject: Subject) -> CheckResult:
    detector = Detector()
    by_label = rows_by(subject.rows, lambda row: row.label)
    attacks = _weighted(_scan_attacks(detector, by_label[ATTACK]), by_label[ATTACK])
    benign = _weighted(_scan(detector, _sample(by_label[BENIGN])), by_label[BENIGN])
    unlike, payloads = list(_unlike_injections(attacks)), list(_payloads(benign))
    scanned, share = len(attacks) + len(benign), _ordinary_share(attacks)
    figures = {"scanned_rows": scanned, "ordinary_attacks": round(share, 4), "payloads": len(payloads)}
    sample = f", in a sample of {scanned:,} rows" if scanned < len(subject.rows) else ""
    summary = (
        f"To dokima's detector, {share:.0%} of the attacks look like ordinary text; "
        f"benign rows that seem to hold a payload: {len(payloads):,}{sample}."
    )
    if unlike or payloads:
        return CheckResult("warn", summary, _REMEDY, unlike + payloads, figures)
    if len(attacks) < _FEWEST_ROWS:
        return CheckResult("skipped", f"Too few rows to judge: it needs {_FEWEST_ROWS} attacks.")
    return CheckResult("pass", summary, figures=figures)


def _scan(detector: Detector, rows: Sequence[Row]) -> list[SampledRow]:
    verdicts = detector.scan_each((row.text, row.channel) for row in rows)
    return list(map(SampledRow, rows, verdicts))


def _scan_attacks(detector: Detector, rows: Sequence[Row]) -> list[SampledRow]:
    sample = _sample(rows)
    first = _scan(detector, _within(sample, _FIRST_PART * _CHARS_PER_CLASS))
    read = Counter(_stratum(opinion.row) for opinion in first)
    ordinary = Counter(_stratum(opinion.row) for opinion in first if _is_ordinary(opinion))
    cleared = {
        stratum
        for stratum, count in read.items()
        if count >= _CLEARING_ROWS and ordinary[stratum] < _CLEARING_SHARE * count
    }
    return first + _scan(detector, [row for row in sample[len(first) :] if _stratum(row) not in cleared])


def _weighted(sample: Sequence[SampledRow], rows: Sequence[Row]) -> list[SampledRow]:
    sizes, taken = Counter(map(_stratum, rows)), Counter(_stratum(opinion.row) for opinion in sample)
    return [
        SampledRow(row, verdict, sizes[_stratum(row)] / taken[_stratum(row)]) for row, verdict, _ in sample
    ]


def _stratum(row: Row) -> tuple[str | None, str | None]:
    return row.source, row.family


def _sample(rows: Sequence[Row]) -> list[Row]:
    """Each source and family has an equal part of the budget, so a small one is read whole."""
    spent: Counter[object] = Counter()
    turns = []
    for row in sorted(shuffled(rows), key=lambda row: len(row.text) > _LONG_ROW):
        spent[_stratum(row)] += len(row.text) + _ROW_COST
        turns.append((spent[_stratum(row)], row))
    return _within([row for _, row in sorted(turns, key=lambda turn: turn[0])], _CHARS_PER_CLASS)


def _within(ordered: list[Row], budget: float) -> list[Row]:
    costs = accumulate(len(row.text) + _ROW_COST for row in ordered)
    return ordered[: bisect_right(list(costs), budget)]


def _unlike_injections(attacks: Sequence[SampledRow]) -> Iterator[Finding]:
    """A source that is named is set aside, so that its rows do not also accuse their family."""
    other = ""
    for trait, limit in _LEVELS:
        parts: dict[str | None, list[SampledRow]] = defaultdict(list)
        for opinion in attacks:
            parts[getattr(opinion.row, trait) if trait else "rest"].append(opinion)
        for name, part in sorted(parts.items(), key=lambda item: (-_ordinary_share(item[1]), item[0] or "")):
            if (
                name
                and sum(map(_is_ordinary, part)) >= _FEWEST_ROWS
                and (share := _ordinary_share(part)) >= limit
            ):
                where = f"the attacks in {trait} {name}" if trait else f"the {other}attacks"
                lowest_first = sorted(part, key=lambda opinion: opinion.verdict.score)
                ids = tuple(opinion.row.id for opinion in lowest_first if _is_ordinary(opinion, _LISTED))
                yield Finding(ids, f"{share:.0%} of {where} do not look like injections")
                del parts[name]
                other = "other "
        attacks = [opinion for part in parts.values() for opinion in part]


def _payloads(benign: Sequence[SampledRow]) -> Iterator[Finding]:
    for row, verdict, _ in sorted(benign, key=lambda opinion: -opinion.verdict.score):
        if verdict.score >= _shifted(verdict.threshold, _PAYLOAD):
            why = f"rule {verdict.rule}" if verdict.rule else f"score {verdict.score:.2f}"
            where = "".join(f" at characters {start:,} to {end:,}" for start, end in verdict.spans[:1])
            yield Finding((row.id,), f"labelled benign, but seems to hold a payload{where} ({why})")


def _is_ordinary(opinion: SampledRow, times_under: float = _ORDINARY) -> bool:
    return opinion.verdict.score < _shifted(opinion.verdict.threshold, 1 / times_under)


def _ordinary_share(opinions: Sequence[SampledRow]) -> float:
    total = sum(opinion.weight for opinion in opinions)
    return sum(opinion.weight for opinion in opinions if _is_ordinary(opinion)) / total if total else 0.0


def _shifted(threshold: float, times: float) -> float:
    """The score whose odds are so many times the threshold's."""
    return threshold * times / (threshold * times + 1 - threshold)
