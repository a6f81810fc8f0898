"""What a training run leaves beside its model: the evidence, the model card and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from dokima.core.evidence import CheckResult
from dokima.core.files import write_json, write_text
from dokima.detect.model import ModelInfo
from dokima.release import plots
from dokima.release.manifest import Manifest
from dokima.release.markdown import render_card
from dokima.release.page import render
from dokima.train.figures import Figure, gate_results
from dokima.train.gates import Marked
from dokima.train.ledger import Looks
from dokima.train.sweep import Trial


@dataclass(frozen=True)
class Training:
    folder: Path
    info: ModelInfo
    trials: Sequence[Trial]
    figures: Sequence[Figure]
    others: Mapping[str, Sequence[Figure]]
    """G1 to G6 for each baseline and each guard compared, on the same rows."""
    looks: Looks

    @property
    def gates(self) -> Mapping[str, CheckResult]:
        return gate_results(self.figures)

    @property
    def passed(self) -> bool:
        return all(gate.status == "pass" for gate in self.gates.values())

    def to_json(self) -> dict[str, object]:
        return {
            "passed": self.passed,
            "gates": {name: gate.status for name, gate in self.gates.items()},
            "looks": asdict(self.looks),
            "figures": [figure.to_json() for figure in self.figures],
            "others": {name: [figure.to_json() for figure in found] for name, found in self.others.items()},
        }


def publish(training: Training, manifest: Manifest, test: Marked, sealed: Marked) -> None:
    folder = training.folder
    trials = [
        {"settings": t.settings, "aurocs": t.aurocs, "merit": round(t.merit, 4)} for t in training.trials
    ]
    write_json(folder / "evidence" / "sweep.json", trials)
    write_json(folder / "evidence" / "gates.json", training.to_json())
    lines = [
        (figure, [str(found[at]) if at < len(found) else "" for found in training.others.values()])
        for at, figure in enumerate(training.figures)
    ]
    shown = {"training": training, "manifest": manifest, "lines": lines}
    write_text(folder / "README.md", render_card("model_card.md", **shown))
    scores = plots.scores_by(test.rows, test.scores, lambda row: str(row.family))
    scores += plots.scores_by(sealed.rows, sealed.scores, lambda row: str(row.source), True)
    parts = {
        "the test split": test,
        **{f"external {c}s": sealed.having("channel", c) for c in ("prompt", "document")},
    }
    curves = [plots.Curve(name, [r.label for r in m.rows], m.scores) for name, m in parts.items() if m.rows]
    drawn = {"scores": plots.score_ranges(scores), "roc": plots.roc_curves(curves)}
    write_text(folder / "report.html", render("training.html", title=manifest.name, **shown, **drawn))
