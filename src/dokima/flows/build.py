"""`build`: from a blueprint to a frozen, audited release."""

import dataclasses
from pathlib import Path

from dokima.checks.run import BUILD_CHECKS, run_checks
from dokima.checks.subject import Subject
from dokima.core.blueprint import Blueprint
from dokima.core.evidence import Audit, CheckResult, Finding
from dokima.core.progress import log
from dokima.core.recipe import load_recipe
from dokima.corpus.pipeline import Corpus, complete, select
from dokima.corpus.private import with_public_documents
from dokima.corpus.quotas import check_quotas
from dokima.corpus.store import Store
from dokima.group.splitter import split_faults
from dokima.release.folder import claimed, keep_withheld, occupant, settle
from dokima.release.freeze import freeze
from dokima.release.manifest import Manifest, describe, read_manifest
from dokima.release.notices import write_notices
from dokima.release.private_sets import keep_private_sets


@dataclasses.dataclass(frozen=True)
class Build:
    folder: Path
    manifest: Manifest
    audit: Audit
    withheld: Path | None

    @property
    def published(self) -> bool:
        return self.manifest.status == "published"


def subject_of(corpus: Corpus, blueprint: Blueprint) -> Subject:
    outside, limits = corpus.outside, blueprint.check_limits
    return Subject(
        corpus.rows, outside.screen, outside.protected, blueprint.labels, limits, True, blueprint.seed
    )


def _check_splits(corpus: Corpus, blueprint: Blueprint) -> CheckResult:
    splits, labels = [str(row.split) for row in corpus.rows], [row.label for row in corpus.rows]
    faults = split_faults(splits, labels, blueprint.split.model_dump())
    faults += ["The corpus needs rows of both classes."] * (len(set(labels)) < 2)
    if not faults:
        return CheckResult("pass", "Every split has both classes, and its share of the rows.")
    remedy = "Add independent texts: there are too few groups to fill three splits."
    return CheckResult("fail", " ".join(faults), remedy, [Finding((), fault) for fault in faults])


def _audit(corpus: Corpus, blueprint: Blueprint, subject: Subject) -> Audit:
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


def build(
    blueprint: str | Path = "starter",
    out: str | Path | None = None,
    *,
    mirror: str | Path | None = None,
    replace: bool = False,
) -> Build:
    """Build `starter`, `full` or a TOML file into `out`, by default releases/NAME.

    A corpus found wanting is not an error: the result then has evidence and is not `published`.
    """
    recipe = load_recipe(blueprint)
    plan = recipe.blueprint
    folder = Path(out or Path("releases", plan.name)).resolve()
    store = Store(recipe, Path(mirror) if mirror else None)
    with claimed(folder) as scratch:
        occupant(folder)  # refuse before the work, not after it
        corpus = complete(select(plan, store), recipe)
        corpus = dataclasses.replace(corpus, rows=with_public_documents(corpus.rows))
        log.info("Checking %s rows", f"{len(corpus.rows):,}")
        subject = subject_of(corpus, plan)
        audit = _audit(corpus, plan, subject)
        manifest = describe(plan, corpus, store, audit.verdict == "pass")
        if manifest.status == "published":
            write_notices(scratch, manifest, plan.sources, store)
        freeze(scratch, manifest, subject, audit)
        keep_private_sets(read_manifest(scratch), plan.sources, store)
        for source in plan.sources:
            if source.role != "pool":
                store.keep(source)
        folder = settle(scratch, folder, replace)
    withheld = keep_withheld(folder, corpus.withheld) if audit.verdict == "pass" else None
    return Build(folder, read_manifest(folder), audit, withheld)
