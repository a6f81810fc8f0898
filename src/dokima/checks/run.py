"""The checks, in the order that they are run and shown."""

from collections.abc import Callable, Sequence

from dokima.checks.benchmark_overlap import benchmark_overlap
from dokima.checks.containment import containment
from dokima.checks.exact_duplicates import exact_duplicates
from dokima.checks.label_noise import label_noise
from dokima.checks.label_scope import label_scope
from dokima.checks.labels import labels
from dokima.checks.language_shortcut import language_shortcut
from dokima.checks.length_shortcut import length_shortcut
from dokima.checks.lineage import lineage
from dokima.checks.marker_shortcut import marker_shortcut
from dokima.checks.near_duplicates import near_duplicates
from dokima.checks.personal_data import personal_data
from dokima.checks.provenance import provenance
from dokima.checks.rewordings import rewordings
from dokima.checks.source_transfer import source_transfer
from dokima.checks.stop_rule import stop_rule
from dokima.checks.subject import Subject
from dokima.checks.templates import templates
from dokima.core.evidence import Audit, CheckResult
from dokima.core.progress import track

Check = Callable[[Subject], CheckResult]

SEVEN: tuple[Check, ...] = (
    exact_duplicates,
    near_duplicates,
    lineage,
    containment,
    benchmark_overlap,
    labels,
    provenance,
)
BUILD_CHECKS: tuple[Check, ...] = (
    *SEVEN,
    stop_rule,
    length_shortcut,
    language_shortcut,
    marker_shortcut,
    templates,
    source_transfer,
    label_scope,
    label_noise,
    personal_data,
)
"""Those whose results depend on the rows alone, and not on what is installed."""
CHECKS: tuple[Check, ...] = (*BUILD_CHECKS, rewordings)


def run_checks(subject: Subject, checks: Sequence[Check] = CHECKS) -> Audit:
    """A check that crashes ends the run: a verdict without it would claim more than is known."""
    return Audit(
        len(subject.rows), {check.__name__: check(subject) for check in track(checks, "Checks done")}
    )
