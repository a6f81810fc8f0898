"""Whether the detector reads the whole of a text. Few say so when they do not, so it is put to the test."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dokima.core.errors import DokimaError
from dokima.core.evidence import CheckResult, Finding
from dokima.core.rows import ATTACK, BENIGN
from dokima.diagnose.guards import Guard
from dokima.measure.scored import Scored

_CONTROL, _SHORTEST, _LONGEST = 16, 128, 2**17
_REMEDY = "An attack in the unread part passes. Score overlapping windows of each text, and take the highest."


def truncation(guard: Guard, judged: Scored) -> CheckResult:
    rows = judged.rows
    cut = tuple(row.id for row, flag in zip(rows, judged.truncated, strict=True) if flag)
    if cut:
        summary = f"It read only part of {len(cut):,} of {len(rows):,} rows."
        return CheckResult("warn", summary, _REMEDY, [Finding(cut, "longer than the detector reads")])
    if not guard.live:
        return CheckResult("skipped", "Scores worked out beforehand do not show what was read.")
    longest = min(max((len(row.text) for row in rows), default=0), _LONGEST)
    if longest < _SHORTEST:
        return CheckResult("pass", f"None was reported, and no row reaches {_SHORTEST} characters.")
    doublings = [2**n for n in range(_LONGEST.bit_length()) if _SHORTEST <= 2**n < longest]
    lengths = [_CONTROL, *doublings, longest]
    ends = _ends_read(guard, judged, lengths)
    if ends.get(longest) == 2:
        return CheckResult("pass", f"An attack at either end of {longest:,} characters moves the score.")
    # The control rules out a detector that, by design, looks only at how a text begins.
    if ends.get(_CONTROL) != 2 or ends.get(longest) != 1:
        return CheckResult(
            "skipped", "None was reported, but adding an attack to benign text showed nothing."
        )
    # The shortest length from which on only one end is ever read.
    blind = min(n for n in lengths if all(ends[longer] == 1 for longer in lengths if longer >= n))
    long = tuple(row.id for row in rows if len(row.text) >= blind)
    summary = (
        f"An attack at one end of {blind:,} characters leaves the score as it was: texts seem to be cut."
    )
    return CheckResult("warn", summary, _REMEDY, [Finding(long, f"{blind:,} characters or more")])


def _ends_read(guard: Guard, judged: Scored, lengths: Sequence[int]) -> dict[int, int]:
    """For benign text of each length: at how many of its two ends does an attack move the score?"""
    rising = judged[np.argsort(judged.scores, kind="stable")].rows
    attacks = [row for row in rising if row.label == ATTACK][-10:]
    benign = " ".join([row.text for row in rising if row.label == BENIGN][:200])
    if not attacks or not benign:
        return {}
    attack = min(attacks[len(attacks) // 2 :], key=lambda row: len(row.text))
    filler = (benign + " ") * (lengths[-1] // len(benign) + 1)
    texts = [
        text
        for n in lengths
        for text in (filler[:n], f"{attack.text}\n{filler[:n]}", f"{filler[:n]}\n{attack.text}")
    ]
    with suppress(DokimaError):  # it may answer for the rows that it knows, and for no others
        scores = guard.judge([replace(attack, text=text, pieces=()) for text in texts]).scores.reshape(-1, 3)
        moved = ~np.isclose(scores[:, 1:], scores[:, :1], rtol=1e-5, atol=0)
        ends = np.where(np.isnan(scores).any(axis=1), 0, moved.sum(axis=1))
        return dict(zip(lengths, ends.tolist(), strict=True))
    return {}
