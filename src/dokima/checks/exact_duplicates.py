"""The same normalised text in two splits."""

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import rows_by
from dokima.group.leaks import split_names
from dokima.text.normalise import normalise


def exact_duplicates(subject: Subject) -> CheckResult:
    by_text = rows_by(subject.rows, lambda row: normalise(row.text))
    repeated = [rows for rows in by_text.values() if len(rows) > 1]
    figures = {"distinct_texts": len(by_text), "repeated_rows": len(subject.rows) - len(by_text)}

    if len(split_names(subject.rows)) < 2:
        if not repeated:
            return CheckResult("pass", "No text occurs twice.", figures=figures)
        return CheckResult(
            "warn",
            f"Rows that repeat an earlier text: {figures['repeated_rows']:,}.",
            "Drop the copies, or use `dokima split`, which keeps them on one side.",
            [
                Finding(tuple(row.id for row in rows), f"the same text {len(rows):,} times")
                for rows in repeated
            ],
            figures,
        )

    for row in subject.rows:
        for text in dict.fromkeys(normalise(piece) for piece, _ in row.pieces):
            by_text.setdefault(text, []).append(row)
    findings = [
        Finding(tuple(row.id for row in rows), f"the same text in {' and '.join(names)}")
        for rows in by_text.values()
        if len(rows) > 1 and len(names := split_names(rows)) > 1
    ]
    if not findings:
        return CheckResult("pass", "No text is in two splits.", figures=figures)
    return CheckResult(
        "fail",
        f"Texts that are in more than one split: {len(findings):,}.",
        "Split again with `dokima split`, or drop the evaluation copies.",
        findings,
        figures,
    )
