"""Writing a release's files: the data, the evidence, the report, the card and the manifest."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dokima.checks.subject import Subject
from dokima.core.evidence import Audit
from dokima.core.files import write_json, write_text
from dokima.core.rows import CHANNELS, SPLITS, Row
from dokima.release.folder import data_path, hashes
from dokima.release.manifest import MANIFEST, Manifest
from dokima.release.parquet import write_rows
from dokima.report.audit import audit_page
from dokima.report.cards import render_card


def _card(manifest: Manifest, rows: Sequence[Row], audit: Audit) -> str:
    return render_card(
        "dataset_card.md",
        manifest=manifest,
        audit=audit,
        total=len(rows),
        families=sorted(Counter(row.family for row in rows).items()),
        in_split=Counter((row.family, row.split) for row in rows),
        of_origin=Counter((row.family, row.origin) for row in rows),
        in_channel=Counter((row.channel, row.label) for row in rows),
        channels=[channel for channel in CHANNELS if any(row.channel == channel for row in rows)],
        languages=Counter(row.lang for row in rows).most_common(),
        in_language=Counter((row.lang, row.label) for row in rows),
        transforms=Counter(row.provenance.get("transform") for row in rows),
        translators=sorted(
            {(str(r.provenance["model"]), str(r.provenance["via"])) for r in rows if "via" in r.provenance}
        ),
    )


def freeze(folder: Path, manifest: Manifest, subject: Subject, audit: Audit) -> None:
    """A stopped build gets its evidence and its report, and no data."""
    if manifest.status == "published":
        for split in SPLITS:
            write_rows(data_path(folder, split), [row for row in subject.rows if row.split == split])
        write_text(folder / "README.md", _card(manifest, subject.rows, audit))
    for name, check in audit.checks.items():
        write_json(folder / "evidence" / f"{name}.json", check.to_json())
    write_text(folder / "report.html", audit_page(subject, audit, manifest.name))
    sealed = manifest.model_copy(update={"files": hashes(folder)})
    write_json(folder / MANIFEST, sealed.model_dump(mode="json"))
