"""A row belongs in the same split as its seed, its carrier and the rest of its document."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import Row


def lineage(subject: Subject) -> CheckResult:
    rows = subject.rows
    if not any(row.split for row in rows):
        return CheckResult("skipped", "There are no splits to compare.")
    if not subject.release and not any(row.seed or row.carrier or row.document for row in rows):
        return CheckResult("skipped", "No row names a seed, a carrier or a document.")
    findings = list(_parted(rows))
    if not findings:
        return CheckResult("pass", "Every row is in the same split as its seed, carrier and document.")
    return CheckResult(
        "fail",
        f"Pairs or sets of related rows in different splits: {len(findings):,}.",
        "Split again with `dokima split`, which keeps related rows together.",
        findings,
    )


def _parted(rows: Sequence[Row]) -> Iterator[Finding]:
    by_id = {row.id: row for row in rows}
    kin: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        for tie, name in (("seed", row.seed), ("carrier", row.carrier)):
            if name and name not in by_id:
                kin[tie, name].append(row)  # the parent is not in the file, but its children are still kin
            elif name and by_id[name].split != row.split:
                yield Finding((row.id, name), f"in {row.split}, with its {tie} in {by_id[name].split}")
        if row.document:
            kin["document", row.document].append(row)
    for (tie, name), members in kin.items():
        splits = sorted({str(row.split) for row in members})
        if len(splits) > 1:
            detail = f'rows of {tie} "{name[:80]}" are in {" and ".join(splits)}'
            yield Finding(tuple(row.id for row in members), detail)
