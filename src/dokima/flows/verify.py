"""`verify`: recheck a release from its folder alone."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dokima.checks.run import SEVEN, run_checks
from dokima.checks.subject import Subject
from dokima.core.evidence import Audit, CheckResult, Finding
from dokima.core.rows import Row
from dokima.release.folder import differences, read_data
from dokima.release.manifest import Manifest, read_manifest
from dokima.release.parquet import corpus_digest


def _result(faults: Sequence[str], clean: str) -> CheckResult:
    if not faults:
        return CheckResult("pass", clean)
    remedy = "Get the release again, or build it again."
    return CheckResult("fail", " ".join(faults), remedy, [Finding((), fault) for fault in faults])


def _manifest_faults(manifest: Manifest, rows: Sequence[Row]) -> list[str]:
    faults = ["The rows do not have the manifest's digest."] * (corpus_digest(rows) != manifest.corpus_digest)
    faults += ["The splits' sizes are not the manifest's."] * (
        Counter(r.split for r in rows) != manifest.rows
    )
    published = Counter(row.source for row in rows)
    for name, source in manifest.sources.items():
        gone = sum(source.withheld.values()) + sum(source.dropped.values())
        if not source.read + source.derived - gone == source.published == published[name]:
            faults.append(f"The counts of source {name} do not add up.")
    return faults


def file_faults(folder: Path, manifest: Manifest) -> list[str]:
    # Uploading or cloning adds hidden files such as .gitattributes, which no loader reads as data.
    changed = {name: fault for name, fault in differences(folder, manifest).items() if "/." not in f"/{name}"}
    faults = [f"{name} {fault}." for name, fault in changed.items()]
    return faults + ["The build stopped, and published no data."] * (manifest.status == "stopped")


def verify(release: str | Path) -> Audit:
    """Check the files' hashes and the manifest's counts, and rerun the seven checks."""
    folder = Path(release)
    manifest = read_manifest(folder)
    faults = file_faults(folder, manifest)
    checks = {"files": _result(faults, f"All {len(manifest.files)} files have their hashes.")}
    if faults:
        lacks = CheckResult("skipped", "The files are not the release's.")
        return Audit(0, checks | {check.__name__: lacks for check in SEVEN})
    rows = read_data(folder)
    checks["manifest"] = _result(
        _manifest_faults(manifest, rows), "The digest and the counts match the rows."
    )
    subject = Subject(rows, families=manifest.families, limits=manifest.check_limits, release=True)
    checks |= run_checks(subject, SEVEN).checks
    checks["benchmark_overlap"] = CheckResult(
        "skipped", "A release does not hold its evaluation sets. evidence/ has the build's own result."
    )
    return Audit(len(rows), checks)
