"""The report of an evaluation: one HTML page that needs nothing beside it."""

from dataclasses import replace
from typing import Any

from dokima.core.evidence import CheckLimits
from dokima.diagnose.evaluation import Diagnosis, Evaluation
from dokima.diagnose.figures import TITLES, lack, shown
from dokima.diagnose.slices import largest
from dokima.report import plots
from dokima.report.page import render

_MOST_CURVES = 4


def evaluation_page(evaluation: Evaluation, limits: CheckLimits, title: str) -> str:
    """It quotes the evaluated rows, and never the external text."""
    curves = []
    for each in evaluation.detectors[:_MOST_CURVES]:
        own = each.judged.answered_rows
        if own.rows:
            curves.append(plots.Curve(each.name, [row.label for row in own.rows], own.scores))
    return render(
        "evaluation.html",
        title=title,
        evaluation=evaluation,
        limits=limits,
        titles=TITLES,
        lack=lack,
        largest=largest,
        shown=shown,
        roc=plots.roc_curves(curves),
        sections=[_section(evaluation, each) for each in evaluation.detectors],
    )


def _section(evaluation: Evaluation, diagnosis: Diagnosis) -> dict[str, Any]:
    own, outside = diagnosis.judged.answered_rows, diagnosis.external_judged.answered_rows
    lines = plots.own_and_external(own.rows, own.scores, outside.rows, outside.scores)
    # Under a quoted row, its score takes the place of its split.
    quotable = {row.id: row for row in evaluation.rows}
    quotable |= {
        row.id: replace(row, split=f"scored {score:.3g}")
        for row, score in zip(own.rows, own.scores, strict=True)
    }
    return {
        "diagnosis": diagnosis,
        "quotable": quotable,
        "scores": plots.score_ranges(lines) if lines else None,
    }
