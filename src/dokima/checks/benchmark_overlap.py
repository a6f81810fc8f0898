"""Rows that copy, nearly copy or contain a protected or external row."""

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding
from dokima.group.leaks import find_leaks
from dokima.group.matches import overlapping


def benchmark_overlap(subject: Subject) -> CheckResult:
    benchmark = list({row.text: row for row in (*subject.external, *subject.protected)}.values())
    if not benchmark:
        return CheckResult("skipped", "Needs a benchmark to compare with: name one with --against.")
    findings = [
        Finding(
            (row.id,), f"{score:.0%} overlap with row {partner.id} of {partner.source or 'the benchmark'}"
        )
        for row, partner, score in find_leaks(overlapping, subject.rows, benchmark)
    ]
    figures = {"benchmark_texts": len(benchmark)}
    if not findings:
        return CheckResult(
            "pass", f"No row overlaps the {len(benchmark):,} benchmark texts.", figures=figures
        )
    return CheckResult(
        "fail",
        f"Rows that copy, nearly copy or contain a benchmark text: {len(findings):,}.",
        "Set them aside with `dokima split --against BENCHMARK --set-aside FILE`.",
        findings,
        figures,
    )
