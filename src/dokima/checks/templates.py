"""How many independent texts the corpus really has, and its largest clusters of near-copies."""

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import LABEL_NAMES

_LEAST_INDEPENDENT = 0.5
_LARGEST_SHARE = 0.1
_TEMPLATE_ROWS = 10  # a smaller cluster is no template, however small the corpus
_LISTED = 20


def templates(subject: Subject) -> CheckResult:
    rows = subject.rows
    found = subject.clusters
    independent = len(rows) - sum(len(cluster) - 1 for cluster in found)
    figures: dict[str, object] = {
        "independent_texts": independent,
        "largest_families": [len(cluster) for cluster in found[:_LISTED]],
    }
    summary = f"{len(rows):,} rows hold {independent:,} independent texts"
    concerns = []
    # By class, since varied benign text would otherwise hide attacks that all come from a few templates.
    for label, name in LABEL_NAMES.items():
        total = sum(row.label == label for row in rows)
        in_each_cluster = (sum(rows[at].label == label for at in cluster) for cluster in found)
        sizes = [size for size in in_each_cluster if size]
        own = total - sum(sizes) + len(sizes)  # a cluster counts as one text
        largest = max(sizes, default=0)
        figures[f"independent_{name}_texts"] = own
        if own < _LEAST_INDEPENDENT * total:
            concerns.append(f"the {total:,} {name} rows hold only {own:,}")
        elif largest >= max(_TEMPLATE_ROWS, _LARGEST_SHARE * total):
            concerns.append(f"one cluster is {largest / total:.0%} of the {name} rows")
    if not concerns:
        return CheckResult("pass", f"{summary}.", figures=figures)
    return CheckResult(
        "warn",
        f"{'; '.join([summary, *concerns])}.",
        "Keep a few rows of each cluster and add text from other sources: a model learns the template.",
        [
            Finding(tuple(rows[at].id for at in cluster), f"a cluster of {len(cluster):,} near-copies")
            for cluster in found[:_LISTED]
        ],
        figures,
    )
