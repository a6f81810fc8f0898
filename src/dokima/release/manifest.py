"""The manifest: what a release holds, where it came from, and the rules that judge it."""

import datetime
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final, Literal

from pydantic import BaseModel

from dokima.core.blueprint import Blueprint
from dokima.core.errors import DokimaError
from dokima.core.evidence import CheckLimits
from dokima.core.hashing import digest
from dokima.core.rows import Row, rows_by
from dokima.core.sources import Source
from dokima.core.sweep import Gates, Sweep
from dokima.core.version import __version__
from dokima.corpus.licences import OBLIGATIONS, licence_names
from dokima.corpus.pipeline import Corpus
from dokima.corpus.queries import filtered_on
from dokima.corpus.store import Store
from dokima.release.parquet import corpus_digest

FORMAT: Final = 1
MANIFEST = "manifest.json"


class SourceAccount(BaseModel):
    place: str
    credit: str
    via: str = ""
    """Who keeps the copy that was read, if not the makers."""
    origin: str
    licenses: list[str]
    pins_sha256: str | None
    read: int
    derived: int
    published: int
    withheld: dict[str, int]
    dropped: dict[str, int]


class Manifest(BaseModel):
    format: Literal[1]
    dokima: str
    name: str
    date: datetime.date
    seed: int
    status: Literal["published", "stopped"]
    corpus_digest: str
    rows: dict[str, int]
    families: dict[str, int]
    obligations: dict[str, str]
    sources: dict[str, SourceAccount]
    transforms: dict[str, Any]
    check_limits: CheckLimits
    gates: Gates
    sweep: Sweep
    outside: list[Source]
    """The external and protected sets, declared and pinned, so that training can read them again."""
    outside_pins: dict[str, dict[str, str]]
    private_sets: dict[str, str] = {}
    """The name and role of each set whose rows or settings are private, and which so is not in `outside`."""
    files: dict[str, str] = {}

    @property
    def limits_for_other_text(self) -> CheckLimits:
        """A floor on transfer is set for the blueprint's own external sets, and says nothing of others."""
        return replace(self.check_limits, transfer={})


def without_paths(source: Source) -> Source:
    """Without this machine's paths, and without the password or token that an address may hold."""
    if source.path and not source.path.startswith("dokima:"):
        return source.model_copy(update={"path": source.name})
    if source.url and ("@" in source.url or "?" in source.url):
        return source.model_copy(update={"url": None, "path": source.name})
    return source


def _account(source: Source, published: Sequence[Row], corpus: Corpus, store: Store) -> SourceAccount:
    tally = corpus.tally.sources[source.name]
    withheld = Counter(str(r.withheld) for r in corpus.withheld if r.source == source.name)
    # The hash of a user's own file would confirm a guess at what was withheld or scrubbed from it.
    is_public = bool(source.wheel or str(source.path).startswith("dokima:"))
    return SourceAccount(
        place=without_paths(source).place if published else "not published",
        credit=source.credit if published else "",
        via=source.via if published else "",
        origin=source.origin,
        licenses=sorted({str(row.license) for row in published if row.carrier is None}),
        pins_sha256=digest(*sorted(store.pins(source).values())) if published and is_public else None,
        read=tally.read,
        derived=tally.derived,
        published=len(published),
        withheld=dict(sorted(withheld.items())),
        dropped=dict(sorted(tally.dropped.items())),
    )


def _quotes_what_it_removes(source: Source) -> bool:
    """Of a user's own files. `replace = [["Acme", "X"]]` names the very customer that it hides."""
    hidden_place = without_paths(source).path == source.name
    readings = [source, source.fill] if source.fill else [source]
    removes = any(each.where or each.replace or filtered_on(each.records) for each in readings)
    return hidden_place and bool(removes or source.drop or source.vary)


def outside_pins(sources: Sequence[Source], store: Store) -> dict[str, dict[str, str]]:
    pins: dict[str, dict[str, str]] = {}
    for source in sources:
        pins.setdefault(without_paths(source).place, {}).update(store.pins(source))
    return pins


def describe(blueprint: Blueprint, corpus: Corpus, store: Store, published: bool) -> Manifest:
    pool = [source for source in blueprint.sources if source.role == "pool"]
    sets = [source for source in blueprint.sources if source.role != "pool"]
    private_sets: dict[str, str] = {
        s.name: s.role for s in sets if s.name in corpus.outside.private or _quotes_what_it_removes(s)
    }
    outside = [source for source in sets if source.name not in private_sets]
    by_source = rows_by(corpus.rows, lambda row: row.source)
    own_terms = {s.name: s.terms for s in pool}
    obligations = {
        name: OBLIGATIONS.get(name) or str(own_terms[str(source)])
        for source, licence in sorted({(r.source, r.license) for r in corpus.rows if r.carrier is None})
        for name in licence_names(licence)
    }
    transforms = blueprint.model_dump(
        mode="json", include={"paraphrase", "translate", "obfuscate", "plant", "split", "families"}
    )
    (transforms["translate"] or {}).pop("cache", None)
    return Manifest(
        format=FORMAT,
        dokima=__version__,
        name=blueprint.name,
        date=blueprint.date,
        seed=blueprint.seed,
        status="published" if published else "stopped",
        corpus_digest=corpus_digest(corpus.rows),
        rows=dict(sorted(Counter(str(row.split) for row in corpus.rows).items())),
        families=blueprint.labels,
        obligations=dict(sorted(obligations.items())),
        sources={source.name: _account(source, by_source[source.name], corpus, store) for source in pool},
        transforms=transforms,
        check_limits=blueprint.check_limits,
        gates=blueprint.gates,
        sweep=blueprint.sweep,
        outside=list(map(without_paths, outside)),
        outside_pins=outside_pins(outside, store),
        private_sets=private_sets,
    )


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise DokimaError(f"{folder} is not a release: it has no {MANIFEST}.")
    try:
        written = json.loads(path.read_bytes())
        if written["format"] > FORMAT:
            raise DokimaError(f"{folder} has format {written['format']}, from a later dokima. Upgrade.")
        return Manifest.model_validate(written)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise DokimaError(f"{path} is not a release's manifest: {error}") from None
