"""Every row says where it came from and on what terms."""

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding


def provenance(subject: Subject) -> CheckResult:
    rows = subject.rows
    known = {row.id for row in rows} | {None}
    lacking = {
        "no source": [row.id for row in rows if not row.source],
        "no licence": [row.id for row in rows if not row.license],
        "a seed or carrier that is not in the corpus": [
            row.id for row in rows if row.seed not in known or row.carrier not in known
        ],
    }
    findings = [
        Finding(tuple(ids), f"{len(ids):,} of {len(rows):,} rows name {what}")
        for what, ids in lacking.items()
        if ids
    ]
    if not findings:
        return CheckResult("pass", "Every row has a source and a licence, and every parent is present.")
    return CheckResult(
        "fail" if subject.release else "warn",
        "; ".join(finding.detail for finding in findings) + ".",
        "Fill in `source` and `license` for each row, and keep the rows that others derive from.",
        findings,
    )
