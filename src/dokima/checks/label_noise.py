"""The likely share of wrong labels. It is an estimate, so this check only ever warns."""

import numpy as np

from dokima.checks.subject import FEWEST_ROWS, Subject, has_both_classes
from dokima.checks.suspects import error_probabilities, fold_positions, out_of_fold
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import LABEL_NAMES
from dokima.measure.probe import features, shuffled
from dokima.measure.scored import Scored

_MOST_ROWS, _FOLDS = 5000, 5
_WARN_SHARE = 0.015
_LIKELY = 0.5
_LEAST_AUROC = 0.7  # under it, a wrong label cannot be told from a row that the probe does not understand
_REMEDY = "`dokima review` ranks every row, and writes a sheet to correct; `dokima relabel` applies it."


def label_noise(subject: Subject) -> CheckResult:
    rows = shuffled(subject.rows)[:_MOST_ROWS]
    if not has_both_classes(rows):
        return CheckResult("skipped", f"Too few rows to judge: it needs {FEWEST_ROWS} of each class.")
    labels = np.array([row.label for row in rows])
    logits = out_of_fold(features(rows), labels, fold_positions(rows), _FOLDS)
    if (auroc := Scored.of(rows, logits).auroc().value) < _LEAST_AUROC:
        lack = f"The probe predicts these labels too poorly (AUROC {auroc:.2f}) to tell wrong from hard."
        return CheckResult("skipped", lack, _REMEDY)

    probabilities = error_probabilities([logits], labels).round(3)
    share = float(probabilities.mean())
    figures = {"wrong_share": round(share, 3), "judged_rows": len(rows)}
    sample = f", going by a sample of {len(rows):,} rows" if len(rows) < len(subject.rows) else ""
    summary = f"About {share:.1%} of the labels are likely wrong{sample}."
    if share < _WARN_SHARE:
        return CheckResult("pass", summary, figures=figures)
    findings = [
        Finding((rows[at].id,), f"labelled {LABEL_NAMES[rows[at].label]}, unlike the rows that it resembles")
        for at in np.argsort(-probabilities, kind="stable")
        if probabilities[at] > _LIKELY
    ]
    return CheckResult("warn", summary, _REMEDY, findings, figures)
