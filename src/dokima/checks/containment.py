"""Evaluation rows that lie inside a training row, or overlap one like windows of a document."""

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding
from dokima.group.leaks import find_leaks, train_and_evaluation
from dokima.group.matches import contained_matches
from dokima.group.runs import RUN_CHARS, shared_runs

_REMEDY = (
    "Name each row's source in a `document` column and run `dokima split`, or drop these evaluation rows."
)


def containment(subject: Subject) -> CheckResult:
    train, evaluation = train_and_evaluation(subject.rows)
    if not train or not evaluation:
        return CheckResult("skipped", "Needs a train split and an evaluation split.")
    inside = find_leaks(contained_matches, evaluation, train)
    reported = {leak.row.id for leak in inside}
    runs = find_leaks(shared_runs, [row for row in evaluation if row.id not in reported], train)
    findings = [
        Finding((partner.id, row.id), f"{share:.0%} of the {row.split} row is inside the train row")
        for row, partner, share in inside
    ] + [
        Finding(
            (partner.id, row.id), f"the train row and the {row.split} row share a run of {run:,} characters"
        )
        for row, partner, run in runs
    ]
    figures = {"contained_rows": len(inside), "shared_runs": len(runs)}
    if inside:
        summary = f"Evaluation rows that lie inside a train row: {len(inside):,} of {len(evaluation):,}."
        return CheckResult("fail", summary, _REMEDY, findings, figures)
    if runs:
        summary = (
            f"Evaluation rows that share a rare run of {RUN_CHARS} characters with a train row, "
            f"as overlapping windows do: {len(runs):,} of {len(evaluation):,}."
        )
        return CheckResult("warn", summary, _REMEDY, findings, figures)
    return CheckResult("pass", "No evaluation row lies inside a train row or overlaps one.", figures=figures)
