"""`train` on a team's own rows: audit, split, teach a starting model, and compare the two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dokima.checks.run import BUILD_CHECKS, run_checks
from dokima.checks.subject import Subject
from dokima.core.errors import DokimaError, require_extra
from dokima.core.evidence import Audit, CheckResult
from dokima.core.files import write_json, write_text
from dokima.core.hashing import digest
from dokima.core.locks import alone_in
from dokima.core.progress import log
from dokima.core.rows import SPLITS, Row
from dokima.detect.description import INFO, TIERS, ModelInfo, Tier
from dokima.detect.detector import Detector
from dokima.detect.model import load_model
from dokima.diagnose.guards import detector_guard
from dokima.diagnose.kept_answers import with_kept_answers
from dokima.release.external import reachable_external
from dokima.report.cards import render_card
from dokima.tables.inputs import Data, require_apart
from dokima.tables.rows import ReadOptions
from dokima.train.adapt import adapt
from dokima.train.comparison import ModelComparison, compare_models
from dokima.train.ledger import register
from dokima.train.own_rows import read_own, read_releases, split_own
from dokima.train.start import load_start


@dataclass(frozen=True)
class Adaptation:
    folder: Path
    info: ModelInfo
    audit: Audit
    sizes: Mapping[str, int]
    """Rows by split."""
    comparisons: Mapping[str, ModelComparison]
    """With the starting model, on the test rows and on external text."""

    @property
    def checks(self) -> Mapping[str, CheckResult]:
        return {name: comparison.regression for name, comparison in self.comparisons.items()}

    @property
    def passed(self) -> bool:
        statuses = {check.status for check in self.checks.values()}
        return "fail" not in statuses and statuses != {"skipped"}

    def to_json(self) -> dict[str, object]:
        """It holds no text of any row."""
        return {
            "passed": self.passed,
            "started_from": self.info.started_from,
            "private": self.info.private,
            "rows": dict(self.sizes),
            "audit": {name: check.status for name, check in self.audit.checks.items()},
            "comparisons": {name: comparison.to_json() for name, comparison in self.comparisons.items()},
        }


def train_on_rows(
    data: Data,
    out: Path,
    starts: Sequence[str | Path],
    tier: Tier | None,
    options: ReadOptions,
    mirror: Path | None,
) -> Adaptation:
    require_apart([out / INFO], [data])
    start = load_start(starts)
    if not start.files:
        raise DokimaError(
            "A team's own rows are too few to train a model from nothing. Name a model in --from."
        )
    first = load_model(starts[0])
    if len(starts) > 1 or tier not in (None, first.info.tier):
        raise DokimaError(
            "On your own rows, name one model in --from. The new model has its tier and thresholds."
        )
    if first.info.tier == "encoder":
        require_extra("train", "torch", "transformers", "onnx")
    own, external = read_own(data, options), reachable_external(mirror)
    rows = split_own([*own, *read_releases(data)], start)
    log.info("Auditing %s rows", f"{len(own or rows):,}")
    audit = run_checks(
        Subject([row for row in rows if row.withheld or not own], borrowed=external), BUILD_CHECKS
    )
    by_split = {name: [row for row in rows if row.split == name] for name in SPLITS}
    corpus_digest = digest(*sorted(digest(r.split, r.label, r.channel, r.text) for r in rows))

    with alone_in(out, "Another run is training into"):
        register(out, {"corpus_digest": corpus_digest, "started_from": start.name})
        model = adapt(first, start, by_split["train"], by_split["val"] + by_split["test"], corpus_digest, out)
        model.save(out)
        judging: dict[str, Sequence[Row]] = {
            "test rows": by_split["test"],
            "external text": replace(start, seen=model.seen()).unseen(external),
        }
        before = detector_guard(Detector(first), "the starting model")
        if starts[0] in TIERS:
            before = with_kept_answers(replace(before, tier=first.info.tier), external)
        after = detector_guard(Detector(out), "the new model")
        comparisons = {name: compare_models(before, after, each) for name, each in judging.items()}
        result = Adaptation(
            out, model.info, audit, {name: len(each) for name, each in by_split.items()}, comparisons
        )
        write_json(out / "evidence" / "comparison.json", result.to_json())
        write_text(out / "README.md", render_card("adapted_card.md", result=result))
    return result
