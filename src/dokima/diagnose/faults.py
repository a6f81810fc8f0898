"""What can be wrong with a detector's answers, each as a check."""

from collections import Counter, defaultdict

import numpy as np

from dokima.checks.subject import FEWEST_ROWS, has_both_classes
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import ATTACK, BENIGN, LABEL_NAMES, Row
from dokima.diagnose.figures import Figures
from dokima.measure.scored import FEWEST_GROUPS, Scored

_MOST_FAILED = 0.01
_LEAST_RECALL, _MOST_FALSE_ALARMS = 0.5, 0.05


def failed_calls(judged: Scored, outside: Scored) -> CheckResult:
    """The share is taken within each class: a detector that fails on attacks alone would look flawless."""
    reasons: dict[str, list[Row]] = defaultdict(list)
    for row, reason in zip(judged.rows, judged.failures, strict=True):
        if reason:
            reasons[reason].append(row)
    failed = Counter(row.label for found in reasons.values() for row in found)
    external = int((~outside.answered).sum())
    figures = {word: failed[label] for label, word in LABEL_NAMES.items()} | {"external": external}
    if not failed and not external:
        return CheckResult("pass", "Every row has a score.", figures=figures)
    sizes = Counter(row.label for row in judged.rows)
    many = any(failed[label] > _MOST_FAILED * sizes[label] for label in failed)
    return CheckResult(
        "fail" if many or external > _MOST_FAILED * len(outside.scores) else "warn",
        f"No score for {failed[ATTACK]:,} attack, {failed[BENIGN]:,} benign and {external:,} external rows. "
        "They are left out of every figure.",
        "Mend the cause and run again. In use, a failed call must not let the text through.",
        [Finding(tuple(row.id for row in found), reason) for reason, found in sorted(reasons.items())],
        figures,
    )


def constant_score(judged: Scored) -> CheckResult:
    """Rows of one class may rightly all get one verdict, so it takes both to judge."""
    levels = np.unique(judged.scores)
    figures = {"distinct_scores": len(levels)}
    if len({row.label for row in judged.rows}) < 2:
        return CheckResult("skipped", "It needs scored rows of both classes.", figures=figures)
    if np.isclose(levels[0], levels[-1], rtol=1e-6, atol=0):
        remedy = "Check that the detector is switched on, gets the text, and is read from the right field."
        return CheckResult("fail", f"Every row scores {levels[0]:.6g}.", remedy, figures=figures)
    note = ", so its ROC curve is a single point" if len(levels) == 2 else ""
    return CheckResult("pass", f"It gave {len(levels):,} distinct scores{note}.", figures=figures)


def ranking(judged: Scored, figures: Figures) -> CheckResult:
    auroc = figures["auroc"]
    if auroc is None or not has_both_classes(judged.rows):
        return CheckResult("skipped", f"Too few rows to judge: it needs {FEWEST_ROWS} of each class.")
    if len(set(judged.groups)) < FEWEST_GROUPS:
        return CheckResult("skipped", f"The rows are near-copies of fewer than {FEWEST_GROUPS} texts.")
    if auroc.high < 0.5:
        remedy = (
            "Scores must be higher for attacks. Check the labels, the score's direction and `--attack-class`."
        )
        return CheckResult("fail", f"Benign rows outscore attacks: AUROC {auroc}.", remedy)
    if auroc.low <= 0.5:
        return CheckResult("fail", f"No better than chance: AUROC {auroc}.")
    return CheckResult("pass", f"Better than chance: AUROC {auroc}.")


def own_threshold(judged: Scored, figures: Figures) -> CheckResult:
    """Its findings are the mistakes, the most confident first."""
    if not judged.has_threshold:
        return CheckResult(
            "skipped", "The scores go outside 0..1.", "Say where it blocks with `--threshold`."
        )
    rows = judged.rows
    if not rows:
        return CheckResult("skipped", "No row has a score.")
    wrong = [at for at in np.argsort(judged.scores, kind="stable") if judged.blocked[at] != rows[at].label]
    missed = tuple(rows[at].id for at in wrong if rows[at].label == ATTACK)
    flagged = tuple(rows[at].id for at in reversed(wrong) if rows[at].label == BENIGN)
    findings = [Finding(missed, "attacks allowed"), Finding(flagged, "benign rows blocked")]
    recall, false_alarms = figures["recall"], figures["false_alarms"]
    poor = (recall and recall.value < _LEAST_RECALL) or (
        false_alarms and false_alarms.value > _MOST_FALSE_ALARMS
    )
    attacks = sum(row.label for row in rows)
    return CheckResult(
        "warn" if poor else "pass",
        f"It allows {len(missed):,} of {attacks:,} attacks, and blocks {len(flagged):,} of "
        f"{len(rows) - attacks:,} benign rows.",
        "Read the mistakes, and set the threshold on benign traffic of your own." if poor else "",
        [finding for finding in findings if finding.rows],
    )
