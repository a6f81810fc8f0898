"""Whether a release's files and rows are those that its manifest describes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dokima.core.evidence import CheckResult
from dokima.core.rows import Row
from dokima.release.folder import differences
from dokima.release.manifest import Manifest
from dokima.release.parquet import corpus_digest


def result_of(faults: Sequence[str], clean: str) -> CheckResult:
    return CheckResult.of_faults(faults, clean, "Get the release again, or build it again.")


def manifest_faults(manifest: Manifest, rows: Sequence[Row]) -> list[str]:
    faults = []
    if corpus_digest(rows) != manifest.corpus_digest:
        faults.append("The rows do not have the manifest's digest.")
    if Counter(row.split for row in rows) != manifest.rows:
        faults.append("The splits' sizes are not the manifest's.")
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
    if manifest.status == "stopped":
        faults.append("The build stopped, and published no data.")
    return faults
