"""`verify`: recheck a release from its folder alone."""

from pathlib import Path

from dokima.checks.run import SEVEN, run_checks
from dokima.checks.subject import Subject
from dokima.core.evidence import Audit, CheckResult
from dokima.release.folder import read_data
from dokima.release.integrity import file_faults, manifest_faults, result_of
from dokima.release.manifest import read_manifest


def verify(release: str | Path) -> Audit:
    """Check the files' hashes and the manifest's counts, and rerun the seven checks."""
    folder = Path(release)
    manifest = read_manifest(folder)
    faults = file_faults(folder, manifest)
    checks = {"files": result_of(faults, f"All {len(manifest.files)} files have their hashes.")}
    if faults:
        lacks = CheckResult("skipped", "The files are not the release's.")
        return Audit(0, checks | {check.__name__: lacks for check in SEVEN})
    rows = read_data(folder)
    checks["manifest"] = result_of(
        manifest_faults(manifest, rows), "The digest and the counts match the rows."
    )
    subject = Subject(rows, families=manifest.families, limits=manifest.check_limits, release=True)
    checks |= run_checks(subject, SEVEN).checks
    checks["benchmark_overlap"] = CheckResult(
        "skipped", "A release does not hold its evaluation sets. evidence/ has the build's own result."
    )
    return Audit(len(rows), checks)
