"""`audit`: run every check on anybody's corpus, or on a release."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dokima.checks.baseline import against_baseline, read_baseline, with_keys
from dokima.checks.run import run_checks
from dokima.checks.subject import Subject, has_both_classes
from dokima.core.errors import DokimaError
from dokima.core.evidence import Audit
from dokima.core.files import write_text
from dokima.core.progress import log
from dokima.release.external import reachable_external
from dokima.tables.inputs import Data, lone_release, require_apart, title_of
from dokima.tables.outside import read_benchmarks, read_external
from dokima.tables.rows import ReadOptions, read_rows
from dokima.tables.write import require_writable


def audit(
    data: Data,
    *,
    external: Data | None = None,
    against: Data | None = None,
    baseline: str | Path | None = None,
    html: str | Path | None = None,
    findings: str | Path | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
    mirror: str | Path | None = None,
) -> Audit:
    """Audit files, a folder, a release, a data frame, a dataset or a list of records.

    `external` is real text for the stop rule, by default the starter's external sets. `against` holds
    benchmarks that the corpus must not overlap. `labels` maps unusual values to "attack" or "benign".
    `baseline` is an earlier audit's JSON: only findings that it lacks then fail.
    """
    require_apart([Path(path) for path in (html, findings) if path], [data, external, against, baseline])
    accepted = read_baseline(Path(baseline)) if baseline else {}
    if findings:
        require_writable(Path(findings))
    options = ReadOptions(text_column, label_column, labels or {})
    subject = _subject(data, options)
    if against is not None:
        subject = replace(subject, protected=read_benchmarks(against, options))
    if external is not None:
        subject = replace(subject, external=read_external(external, options))
    elif has_both_classes(subject.rows):
        subject = replace(subject, borrowed=reachable_external(Path(mirror) if mirror else None))

    log.info("Auditing %s rows", f"{len(subject.rows):,}")
    result = against_baseline(with_keys(run_checks(subject), subject.rows), accepted)
    if html:
        from dokima.report.audit import audit_page

        write_text(Path(html), audit_page(subject, result, title_of(data)))
    if findings:
        from dokima.report.findings import write_findings

        write_findings(result, subject.rows, Path(findings))
    return result


def _subject(data: Data, options: ReadOptions) -> Subject:
    if not (release := lone_release(data)):
        return Subject(read_rows(data, options))
    from dokima.release.folder import read_data
    from dokima.release.manifest import read_manifest

    manifest = read_manifest(release)
    if manifest.status != "published":
        raise DokimaError(f"{release}: this build stopped and published no data. See its report.html.")
    limits = manifest.limits_for_other_text
    return Subject(
        read_data(release), families=manifest.families, limits=limits, release=True, seed=manifest.seed
    )
