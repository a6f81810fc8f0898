"""The checks, in the order that they are run and shown."""

from collections.abc import Sequence
from functools import partial

from dokima.checks.background import in_background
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
from dokima.checks.subject import Check, Subject, results_of
from dokima.checks.templates import templates
from dokima.core.evidence import Audit
from dokima.core.progress import track
from dokima.detect.runtime import allowed_threads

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

_OF_ROWS_ALONE = (label_scope, personal_data)
"""Slow ones that share no work with the rest, and so can run beside them."""
_WORTH_A_PROCESS_CHARS = 50_000


def run_checks(subject: Subject, checks: Sequence[Check] = CHECKS) -> Audit:
    """A check that crashes ends the run: a verdict without it would claim more than is known."""
    aside = [check for check in checks if check in _OF_ROWS_ALONE]
    is_large = sum(len(row.text) for row in subject.rows) >= _WORTH_A_PROCESS_CHARS
    if aside and is_large and allowed_threads() > 1:
        here = [check for check in checks if check not in aside]
        with in_background(partial(results_of, Subject(subject.rows), aside)) as results_aside:
            results = results_of(subject, track(here, "Checks done", len(checks))) | results_aside()
    else:
        results = results_of(subject, track(checks, "Checks done"))
    return Audit(len(subject.rows), {check.__name__: results[check.__name__] for check in checks})
