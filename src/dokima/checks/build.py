"""The checks that decide whether a build is published: its quotas, its splits, and the audit's own."""

import dataclasses

from dokima.checks.run import BUILD_CHECKS, run_checks
from dokima.checks.subject import Subject
from dokima.core.blueprint import Blueprint
from dokima.core.evidence import Audit, CheckResult
from dokima.corpus.pipeline import Corpus
from dokima.corpus.quotas import check_quotas
from dokima.group.splitter import split_faults


def subject_of(corpus: Corpus, blueprint: Blueprint) -> Subject:
    outside, limits = corpus.outside, blueprint.check_limits
    return Subject(
        corpus.rows,
        outside.screen,
        outside.protected,
        blueprint.labels,
        limits,
        release=True,
        seed=blueprint.seed,
    )


def _check_splits(corpus: Corpus, blueprint: Blueprint) -> CheckResult:
    splits, labels = [str(row.split) for row in corpus.rows], [row.label for row in corpus.rows]
    faults = split_faults(splits, labels, blueprint.split.model_dump())
    if len(set(labels)) < 2:
        faults.append("The corpus needs rows of both classes.")
    remedy = "Add independent texts: there are too few groups to fill three splits."
    return CheckResult.of_faults(faults, "Every split has both classes, and its share of the rows.", remedy)


def audit_corpus(corpus: Corpus, blueprint: Blueprint, subject: Subject) -> Audit:
    checks = {
        "quotas": check_quotas(corpus.rows, blueprint.families),
        "splits": _check_splits(corpus, blueprint),
        **run_checks(subject, BUILD_CHECKS).checks,
    }
    # The checks' own advice names options of `audit`, which a build does not have.
    if checks["stop_rule"].status == "skipped":
        remedy = 'Add rows, and real text in sources with role = "external"; or set starter_external = true.'
        checks["stop_rule"] = dataclasses.replace(checks["stop_rule"], remedy=remedy)
    if checks["benchmark_overlap"].status == "skipped":
        checks["benchmark_overlap"] = CheckResult("skipped", "There is no external or protected source.")
    return Audit(len(corpus.rows), checks)
