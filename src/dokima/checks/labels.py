"""Labels that contradict each other, or the row's family."""

from collections.abc import Iterator, Sequence

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import LABEL_NAMES, Row, rows_by


def labels(subject: Subject) -> CheckResult:
    faults = [*_contradictions(subject.rows), *_family_faults(subject)]
    doubts = list(_doubts(subject.rows))
    if faults:
        return CheckResult(
            "fail",
            f"Labels that contradict another row or their family: {len(faults):,}.",
            "Correct the label or the family. A text that is benign from the user and an attack inside a "
            "document or a tool's description needs a `channel` column. Meta-text must be natural writing.",
            faults + doubts,
        )
    if doubts:
        summary = f"No contradictions, but {' and '.join(doubt.detail for doubt in doubts)}."
        return CheckResult("warn", summary, "A detector needs text of both classes to learn from.", doubts)
    return CheckResult("pass", "No text has both labels, and no family is at odds with its label.")


def _contradictions(rows: Sequence[Row]) -> Iterator[Finding]:
    # Stored text, not normalised: hiding characters in a text may rightly change its label.
    copies = rows_by(rows, lambda row: (row.channel, row.text))
    for (channel, text), same in copies.items():
        if text.strip() and len({row.label for row in same}) > 1:
            yield Finding(tuple(row.id for row in same), f"one {channel} labelled both attack and benign")


def _family_faults(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        implied = subject.families.get(row.family or "", row.label)
        if implied != row.label:
            detail = f"labelled {LABEL_NAMES[row.label]} in the {LABEL_NAMES[implied]} family {row.family}"
            yield Finding((row.id,), detail)
        if row.family == "meta_text" and (row.seed or row.carrier or row.origin not in (None, "natural")):
            yield Finding((row.id,), "meta-text that was derived or generated")


def _doubts(rows: Sequence[Row]) -> Iterator[Finding]:
    if empty := tuple(row.id for row in rows if not row.text.strip()):
        yield Finding(empty, f"the text is empty in {len(empty):,} of the rows")
    if len({row.label for row in rows}) == 1:
        yield Finding((), f"every row is labelled {LABEL_NAMES[rows[0].label]}")
