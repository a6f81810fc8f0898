"""How well language alone predicts the label."""

from collections import Counter
from collections.abc import Sequence

from dokima.checks import shortcuts
from dokima.checks.subject import Subject, sample_classes
from dokima.core.evidence import CheckResult
from dokima.core.rows import Row
from dokima.text.language import with_languages

# A few languages that are all attack hardly move the AUROC of a mostly English corpus, yet a detector
# trained on it blocks everyone who speaks them. So a language this lopsided warns by itself.
_LOPSIDED = 10
# Of each class, where languages must be identified. The AUROC's standard error is then about 0.01.
_SAMPLE_ROWS = 1500


def _affordable(rows: Sequence[Row]) -> Sequence[Row]:
    unidentified = sum(not row.lang for row in rows)
    return rows if unidentified <= 2 * _SAMPLE_ROWS else sample_classes(rows, _SAMPLE_ROWS)


def language_shortcut(subject: Subject) -> CheckResult:
    whole = shortcuts.judged_channels(subject)
    channels = {name: _affordable(rows) for name, rows in whole.items()}
    if not channels:
        return shortcuts.TOO_FEW
    languages = {name: [str(row.lang) for row in with_languages(rows)] for name, rows in channels.items()}
    estimates = {
        name: shortcuts.trait_auroc(rows, languages[name], subject.seed) for name, rows in channels.items()
    }
    worst, estimate = shortcuts.worst_channel(estimates)
    status = shortcuts.shortcut_status(estimate.value, subject.limits)
    findings = [
        finding
        for name, rows in channels.items()
        for finding in shortcuts.lopsided(
            rows, [f"in {code}" for code in languages[name]], _LOPSIDED if status == "pass" else 2
        )
    ]
    figures = estimate.figures("auroc") | {
        "channels": {
            name: estimates[name].figures("auroc") | {"rows": dict(sorted(Counter(languages[name]).items()))}
            for name in channels
        }
    }
    summary = f"Language alone gives AUROC {estimate.value:.2f} on {worst}s"
    note = shortcuts.unjudged_note(subject)
    if (judged := sum(map(len, channels.values()))) < sum(map(len, whole.values())):
        note += f" Counts are from a sample of {judged:,} rows."
    if status == "pass" and not findings:
        return CheckResult(status, f"{summary}.{note}", figures=figures)
    return CheckResult(
        "warn" if status == "pass" else status,
        f"{summary}; {findings[0].detail}.{note}" if findings else f"{summary}.{note}",
        "Give each language both classes: translate benign rows as you do attacks, or add native text.",
        findings,
        figures,
    )
