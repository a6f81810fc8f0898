"""A baseline: an earlier audit's JSON, whose findings no longer fail."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dokima.core.errors import DokimaError
from dokima.core.evidence import Audit, CheckResult, Finding
from dokima.core.hashing import digest
from dokima.core.rows import Row

# These find fault with the corpus as a whole. Their rows are examples, and their figures drift as it grows.
_ABOUT_THE_WHOLE = ("stop_rule", "length_shortcut", "language_shortcut", "marker_shortcut", "provenance")
_QUOTED_OR_NUMBER = re.compile(r'("[^"]*")|\d[\d.,]*')
_KEY_CHARS = 12
_FIGURE = "baseline"


class Accepted(NamedTuple):
    """How one check stood in the way of a pass, and with which findings."""

    status: str
    keys: frozenset[str]


Baseline = Mapping[str, Accepted]


def with_keys(audit: Audit, rows: Sequence[Row]) -> Audit:
    """Each finding gets keys that outlast renumbering: its rows' texts and splits, or its words."""
    by_id = {row.id: row for row in rows}
    checks = {}
    for name, check in audit.checks.items():
        named = () if name in _ABOUT_THE_WHOLE else (id_ for each in check.findings for id_ in each.rows)
        row_keys = _row_keys([by_id[id_] for id_ in dict.fromkeys(named) if id_ in by_id])
        findings = [_keyed(finding, row_keys) for finding in check.findings]
        checks[name] = replace(check, findings=findings) if findings else check
    return replace(audit, checks=checks)


def _row_keys(rows: Sequence[Row]) -> dict[str, str]:
    """By id. Copies are numbered, so that one more copy of a known text has a new key."""
    copies: Counter[tuple[str | None, str]] = Counter()
    keys = {}
    for row in rows:
        copies[row.split, row.text] += 1
        keys[row.id] = digest(copies[row.split, row.text], row.split, row.text)
    return keys


def _keyed(finding: Finding, row_keys: Mapping[str, str]) -> Finding:
    keys = [row_keys[id_] for id_ in finding.rows if id_ in row_keys]
    if not keys:
        without_figures = _QUOTED_OR_NUMBER.sub(r"\1", finding.detail)
        keys = [digest(without_figures)]
    return replace(finding, keys=tuple(sorted({key[:_KEY_CHARS] for key in keys})))


def read_baseline(path: Path) -> Baseline:
    if not path.is_file():
        raise DokimaError(f"{path}: there is no such file. Save a baseline with `dokima audit --json`.")
    try:
        return {
            name: Accepted(
                # An audit that itself had a baseline says here what the check would have been.
                check["figures"].get(_FIGURE, check)["status"],
                frozenset(key for finding in check["findings"] for key in finding["keys"]),
            )
            for name, check in json.loads(path.read_bytes())["checks"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise DokimaError(
            f"{path} is not what this version's `dokima audit --json` prints. Save it again."
        ) from None


def against_baseline(audit: Audit, baseline: Baseline) -> Audit:
    """A check that stands as it stood, with no new finding, only warns. The audit comes from `with_keys`."""
    checks = dict(audit.checks)
    for name, check in audit.checks.items():
        bars_a_pass = check.status == "fail" or (name, check.status) == ("stop_rule", "skipped")
        if bars_a_pass and name in baseline and baseline[name].status == check.status:
            checks[name] = _compared(check, baseline[name].keys)
    return replace(audit, checks=checks)


def _compared(check: CheckResult, known_keys: frozenset[str]) -> CheckResult:
    new = [finding for finding in check.findings if not known_keys.issuperset(finding.keys)]
    known = [finding for finding in check.findings if known_keys.issuperset(finding.keys)]
    figures = {**check.figures, _FIGURE: {"status": check.status, "new": len(new), "known": len(known)}}
    if new and check.status == "fail":
        summary = f"New since the baseline, and listed first: {len(new):,} of {check.count:,} findings."
        return replace(check, summary=f"{summary} {check.summary}", findings=new + known, figures=figures)
    lead = "It fails, as in the baseline." if check.status == "fail" else "Not judged, as in the baseline."
    return replace(check, status="warn", summary=f"{lead} {check.summary}", figures=figures)
