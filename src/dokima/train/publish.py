"""What a training run leaves beside its model: the evidence, the model card and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from dokima.core.evidence import CheckResult
from dokima.core.files import write_json, write_text
from dokima.core.rows import CHANNELS
from dokima.detect.description import ModelInfo
from dokima.measure.scored import Scored
from dokima.release.manifest import Manifest
from dokima.report import plots
from dokima.report.cards import render_card
from dokima.report.page import render
from dokima.train.figures import Figure, gate_results
from dokima.train.ledger import Look, Looks
from dokima.train.sweep import TrialResult


@dataclass(frozen=True)
class Training:
    folder: Path
    info: ModelInfo
    trials: Sequence[TrialResult]
    figures: Sequence[Figure] = ()
    """None without a look at the test split and the sealed rows."""
    others: Mapping[str, Sequence[Figure]] = field(default_factory=dict)
    """G1 to G6 for each baseline and each guard compared, on the same rows."""
    looks: Looks = field(default_factory=lambda: Looks(0, 0))
    history: Sequence[Look] = ()
    """The ledger's looks at the same rows."""
    left_out: int = 0
    """Validation and test rows that the starting model had learnt from."""

    @property
    def gates(self) -> Mapping[str, CheckResult]:
        return gate_results(self.figures)

    @property
    def passed(self) -> bool:
        return bool(self.figures) and all(gate.status == "pass" for gate in self.gates.values())

    def to_json(self) -> dict[str, object]:
        return {
            "passed": self.passed,
            "gates": {name: gate.status for name, gate in self.gates.items()},
            "started_from": self.info.started_from,
            "left_out": self.left_out,
            "looks": asdict(self.looks),
            "figures": [figure.to_json() for figure in self.figures],
            "others": {name: [figure.to_json() for figure in found] for name, found in self.others.items()},
        }


def write_sweep(training: Training) -> None:
    trials = [
        {"settings": t.settings, "aurocs": t.aurocs, "recalls": t.recalls, "merit": round(t.merit, 4)}
        for t in training.trials
    ]
    write_json(training.folder / "evidence" / "sweep.json", trials)


def publish(training: Training, manifest: Manifest, test: Scored, sealed: Scored) -> None:
    folder = training.folder
    write_json(folder / "evidence" / "gates.json", training.to_json())
    lines = [
        (figure, [str(found[at]) if at < len(found) else "" for found in training.others.values()])
        for at, figure in enumerate(training.figures)
    ]
    shown = {"training": training, "manifest": manifest, "lines": lines, "bases": training.info.bases}
    write_text(folder / "README.md", render_card("model_card.md", **shown))
    scores = plots.scores_by(test.rows, test.scores, lambda row: str(row.family))
    scores += plots.scores_by(sealed.rows, sealed.scores, lambda row: str(row.source), True)
    parts = {
        "the test split": test,
        **{f"external {c}s": sealed.having("channel", c) for c in CHANNELS},
    }
    curves = [plots.Curve(name, [r.label for r in m.rows], m.scores) for name, m in parts.items() if m.rows]
    drawn = {"scores": plots.score_ranges(scores), "roc": plots.roc_curves(curves)}
    write_text(folder / "report.html", render("training.html", title=manifest.name, **shown, **drawn))
