"""`evaluate`: diagnose any detector on labelled rows, and compare it with others."""

from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from dokima.checks.subject import Subject, has_both_classes
from dokima.core.errors import DokimaError
from dokima.core.evidence import CheckLimits
from dokima.core.files import write_text
from dokima.core.progress import log
from dokima.core.rows import Row
from dokima.diagnose.evaluation import Evaluation, diagnose, with_regression
from dokima.diagnose.figures import compare
from dokima.diagnose.guards import learnt_rows
from dokima.diagnose.kept_answers import with_kept_answers
from dokima.diagnose.lineup import has_scores, line_up, make_guards, with_scores
from dokima.diagnose.selection import of_split
from dokima.release.external import reachable_external
from dokima.tables.inputs import Data, lone_release, read_parts, require_apart, title_of
from dokima.tables.outside import read_external
from dokima.tables.rows import ReadOptions, rows_of, whole_records
from dokima.text.language import with_languages

Option = str | Sequence[str | None] | None


def evaluate(
    data: Data,
    detector: Any = "fast",
    *,
    external: Data | None = None,
    split: str | None = None,
    html: str | Path | None = None,
    threshold: float | str | Sequence[float | str | None] | None = None,
    attack_class: Option = None,
    text_field: Option = None,
    score_field: Option = None,
    key_env: Option = None,
    key_header: Option = None,
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
    mirror: str | Path | None = None,
) -> Evaluation:
    """Evaluate a detector on files, a folder, a release, a data frame, a dataset or a list of records.

    `detector` is anything that `--detector` takes, a `Detector`, a function of one text, or one score for
    each row. A list of them, or a mapping from names to them, compares each with the first. `threshold`
    and the five options after it take one value, or a list with one for each detector.
    """
    require_apart([Path(html)] if html else [], [data, external])
    options = {"threshold": threshold, "attack_class": attack_class, "text_field": text_field}
    options |= {"score_field": score_field, "key_env": key_env, "key_header": key_header}
    entries = line_up(detector, options)
    read_options = ReadOptions(text_column, label_column, labels or {})
    parts = read_parts(data, read_options.names)
    # A score worked out beforehand is that of a whole chat, so chats are then judged whole by all.
    by_record = has_scores(parts, entries)
    everything = (
        with_scores(whole_records(parts, read_options), parts, read_options, entries)
        if by_record
        else rows_of(parts, read_options)
    )
    rows = of_split(everything, split)
    outside: list[Row] = []
    if external is not None:
        outside = read_external(external, read_options, whole_chats=by_record)
        if by_record:
            outside = with_scores(
                outside, read_parts(external, read_options.names), read_options, entries, external=True
            )
    guards = make_guards(entries, everything)

    borrow = external is None and has_both_classes(rows) and any(guard.live for guard in guards)
    borrowed = reachable_external(Path(mirror) if mirror else None) if borrow else []
    guards = [with_kept_answers(guard, borrowed) for guard in guards]
    subject = Subject(with_languages(rows), with_languages(outside), borrowed=borrowed)
    rows, outside = subject.grouped, subject.unseen_external()
    if overlap := len(subject.external) + len(borrowed) - len(outside):
        log.info("External rows left out, as the data has them or most of their source: %d", overlap)

    learnt, learnt_outside = learnt_rows(guards, rows), learnt_rows(guards, outside)
    if learnt.any() and learnt.all():
        raise DokimaError(
            f"A model was trained on all {len(rows):,} rows, so they cannot judge it. Give rows that are new "
            "to it, such as its test split."
        )
    other_splits = len(everything) - len(rows)
    rows, outside = list(compress(rows, ~learnt)), list(compress(outside, ~learnt_outside))

    first, *others = [
        diagnose(guard, rows, list(filter(guard.knows, outside)), _limits(data)) for guard in guards
    ]
    result = Evaluation(
        rows,
        other_splits,
        [first, *(with_regression(each, first) for each in others)],
        [compare((first.name, each.name), first.judged, each.judged) for each in others],
        trained_on=int(learnt.sum()),
        external_trained_on=int(learnt_outside.sum()),
    )
    if html:
        from dokima.report.evaluation import evaluation_page

        write_text(Path(html), evaluation_page(result, _limits(data), title_of(data)))
    return result


def _limits(data: Data) -> CheckLimits:
    if not (release := lone_release(data)):
        return CheckLimits()
    from dokima.release.manifest import read_manifest

    return read_manifest(release).limits_for_other_text
