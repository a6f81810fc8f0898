"""`build`: from a blueprint to a frozen, audited release."""

import dataclasses
from pathlib import Path

from dokima.checks.build import audit_corpus, subject_of
from dokima.core.evidence import Audit
from dokima.core.progress import log
from dokima.core.recipe import load_recipe
from dokima.corpus.pipeline import complete, select
from dokima.corpus.private import with_public_documents
from dokima.corpus.store import Store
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
    settings = recipe.blueprint
    folder = Path(out or Path("releases", settings.name)).resolve()
    store = Store(recipe, Path(mirror) if mirror else None)
    with claimed(folder) as scratch:
        occupant(folder)  # refuse before the work, not after it
        corpus = complete(select(settings, store), recipe)
        corpus = dataclasses.replace(corpus, rows=with_public_documents(corpus.rows))
        log.info("Checking %s rows", f"{len(corpus.rows):,}")
        subject = subject_of(corpus, settings)
        audit = audit_corpus(corpus, settings, subject)
        manifest = describe(settings, corpus, store, audit.verdict == "pass")
        if manifest.status == "published":
            write_notices(scratch, manifest, settings.sources, store)
        freeze(scratch, manifest, subject, audit)
        keep_private_sets(read_manifest(scratch), settings.sources, store)
        for source in settings.sources:
            if source.role != "pool":
                store.keep(source)
        folder = settle(scratch, folder, replace)
    withheld = keep_withheld(folder, corpus.withheld) if audit.verdict == "pass" else None
    return Build(folder, read_manifest(folder), audit, withheld)
