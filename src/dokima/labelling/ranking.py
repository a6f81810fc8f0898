"""The order in which rows are worth a person's look."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dokima.checks.subject import has_both_classes
from dokima.checks.suspects import error_probabilities
from dokima.core.rows import LABEL_NAMES, Row
from dokima.labelling.opinions import Opinion, neighbours_say
from dokima.measure.probe import features

_LIKELY = 0.5
_DOUBT_LOGITS = 3.0  # doubt falls by a factor of e over this distance from the threshold
_DISAGREEMENT = 0.5  # its part of an unlabelled row's worth; doubt has the rest
_KINDS, _KIND_ROWS, _KIND_COLUMNS = 30, 3000, 512
_REPEAT_COST = 0.25  # each row on the sheet takes this much from the worth of the next of its kind


@dataclass(frozen=True)
class Candidate:
    at: int
    """The row's position among the records."""
    worth: float
    """In 0..1. For a labelled row, the probability that its label is wrong."""
    suggested: int
    reason: str


def wrong_labels(rows: Sequence[Row], at: Sequence[int], opinions: Sequence[Opinion]) -> list[Candidate]:
    """For the labelled rows, which are at these positions."""
    from scipy.special import expit

    labelled = [rows[each] for each in at]
    labels = np.array([row.label for row in labelled], np.int64)
    views = {opinion.name: opinion.logits[list(at)] for opinion in opinions}
    if has_both_classes(labelled):
        views["the other rows"] = neighbours_say(labelled, labels)
        probabilities = error_probabilities(list(views.values()), labels)
    else:  # nothing can be fitted, so the detectors' word is all there is
        probabilities = expit(np.mean(list(views.values()), axis=0) * (1 - 2 * labels))
    opposite = {(row.text, row.channel, 1 - row.label): row.id for row in labelled}

    found = []
    for number, (row, probability) in enumerate(zip(labelled, probabilities.tolist(), strict=True)):
        against = [name for name, logits in views.items() if (logits[number] >= 0) != row.label]
        reasons = [f"{LABEL_NAMES[1 - row.label]} according to {' and '.join(against)}"] if against else []
        if twin := opposite.get((row.text, row.channel, row.label)):
            reasons.append(f"row {twin} has the same text and the other label")
            probability = _LIKELY + probability * (1 - _LIKELY)  # one of the two is wrong for certain
        suggested = 1 - row.label if against and probabilities[number] > _LIKELY else row.label
        reason = "; ".join(reasons) or "no model disagrees, but they are less sure than of later rows"
        found.append(Candidate(at[number], probability, suggested, reason))
    return found


def doubtful(
    rows: Sequence[Row], labels: Sequence[int | None], opinions: Sequence[Opinion]
) -> list[Candidate]:
    """For the unlabelled rows. The first opinion is that of the detector to be improved."""
    first, *others = opinions
    # The probe learns people's labels where there are any, and else the detector's verdicts. It then
    # disagrees where the detector treats a row unlike those that it resembles.
    taught = [int(logit >= 0) if y is None else y for y, logit in zip(labels, first.logits, strict=True)]
    views = {opinion.name: opinion.logits for opinion in others}
    if has_both_classes([replace(row, label=label) for row, label in zip(rows, taught, strict=True)]):
        views["the other rows"] = neighbours_say(rows, np.array(taught, np.int64))

    found = []
    for at in (at for at, label in enumerate(labels) if label is None):
        verdict, doubt = first.verdicts[at], float(np.exp(-abs(first.logits[at]) / _DOUBT_LOGITS))
        against = [name for name, logits in views.items() if (logits[at] >= 0) != verdict.blocked]
        worth = (1 - _DISAGREEMENT) * doubt + _DISAGREEMENT * len(against) / max(len(views), 1)
        why = (
            f"rule {verdict.rule}" if verdict.rule else f"{verdict.score:.2f} against {verdict.threshold:.2f}"
        )
        reason = f"{first.name} {verdict.verdict}s it ({why})"
        if against:
            reason += f"; {LABEL_NAMES[1 - verdict.blocked]} according to {' and '.join(against)}"
        found.append(Candidate(at, worth, int(verdict.blocked), reason))
    return found


def best_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (-candidate.worth, candidate.at))


def spread(rows: Sequence[Row], candidates: Sequence[Candidate]) -> list[Candidate]:
    """The candidates, which come best first, each worth less for every better one of its kind."""
    taken: Counter[tuple[str, int]] = Counter()
    found = []
    for candidate, cluster in zip(candidates, _clusters([rows[c.at] for c in candidates]), strict=True):
        kind = rows[candidate.at].channel, int(cluster)
        found.append(replace(candidate, worth=candidate.worth / (1 + _REPEAT_COST * taken[kind])))
        taken[kind] += 1
    return found


def _clusters(rows: Sequence[Row]) -> NDArray[np.int64]:
    """Kinds of text, by k-means over the n-grams."""
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from sklearn.random_projection import SparseRandomProjection

    if len(rows) <= _KINDS:
        return np.arange(len(rows))
    projection = SparseRandomProjection(_KIND_COLUMNS, dense_output=True, random_state=0)
    points = normalize(projection.fit_transform(features(rows)))
    sample = np.unique(points[:_KIND_ROWS], axis=0)
    clusters: NDArray[np.int64] = KMeans(min(_KINDS, len(sample)), random_state=0).fit(sample).predict(points)
    return clusters
