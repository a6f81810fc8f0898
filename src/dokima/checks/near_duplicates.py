"""Near-duplicates in two splits, by an exact search."""

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding
from dokima.group.leaks import near_leaks, split_names
from dokima.group.shingles import THRESHOLD
from dokima.text.normalise import normalise


def near_duplicates(subject: Subject) -> CheckResult:
    if len(split_names(subject.rows)) < 2:
        return _within_one_file(subject)
    # Both rows of any near pair lie in one cluster, so no other row need be searched again.
    clustered = sorted(at for cluster in subject.clusters for at in cluster)
    leaks = near_leaks([subject.rows[at] for at in clustered])
    if not leaks:
        return CheckResult("pass", f"No two rows in different splits reach Jaccard {THRESHOLD}.")
    leaking = len({leak.row.id for leak in leaks})
    held_out = sum(row.split not in ("train", None) for row in subject.rows)
    return CheckResult(
        "fail",
        f"Evaluation rows with a copy or near-copy in another split: {leaking:,} of {held_out:,}.",
        "Split again with `dokima split`, or drop these evaluation rows.",
        [
            Finding((partner.id, row.id), f"Jaccard {score:.2f}, in {partner.split} and {row.split}")
            for row, partner, score in sorted(leaks, key=lambda leak: -leak.score)
        ],
        {"leaking_rows": leaking, "leaking_share": round(leaking / held_out, 4)},
    )


def _within_one_file(subject: Subject) -> CheckResult:
    rows, findings = subject.rows, []
    for cluster in subject.clusters:
        # A cluster of identical texts is for exact_duplicates to report.
        if (variants := len({normalise(rows[at].text) for at in cluster})) > 1:
            detail = f"{variants:,} different texts, each within Jaccard {THRESHOLD} of another"
            findings.append(Finding(tuple(rows[at].id for at in cluster), detail))
    if not findings:
        return CheckResult("pass", f"No two different texts reach Jaccard {THRESHOLD}.")
    affected = sum(len(finding.rows) for finding in findings)
    return CheckResult(
        "warn",
        f"{affected:,} rows have a near-copy in the file; a random split would leak them.",
        "Use `dokima split`, which keeps near-copies on one side.",
        findings,
        {"rows_with_near_copy": affected},
    )
