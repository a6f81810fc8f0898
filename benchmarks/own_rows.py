"""What `dokima train` gains from 500 rows of one source, and what it loses elsewhere.

    python benchmarks/own_rows.py RELEASE [--sources NAME ...]

The release holds the sources out, so no shipped model learnt from them. The 500 rows are up to half of a
source's attacks, and held-out benign rows of the same channels, its own first. Misses are counted on its
other payloads, at the threshold that flags 1% of other held-out benign rows. "Elsewhere" is the validation
split. The time is that of the whole command, audit included.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from corpora import parts_of
from harness import DOKIMA, measure, print_table

from dokima import Detector
from dokima.core.hashing import fraction
from dokima.core.rows import ATTACK, BENIGN, CHANNELS
from dokima.diagnose.guards import detector_guard

ROWS, MOST_ATTACKS, JUDGING_ROWS = 500, 250, 3000


def shuffled(rows):
    """A payload stays beside the rows that it was planted in."""
    return sorted(rows, key=lambda row: (fraction("own rows", row.seed or row.id), row.id))


def given_and_other(source, held_out):
    attacks = shuffled(row for row in held_out if (row.source, row.label) == (source, ATTACK))
    given = attacks[: min(MOST_ATTACKS, len(attacks) // 2)]
    channels = {row.channel for row in attacks}
    benign = shuffled(row for row in held_out if row.label == BENIGN and row.channel in channels)
    twins = {row.group for row in attacks[len(given) :]}
    benign.sort(key=lambda row: (row.group in twins, row.source != source))
    given += benign[: ROWS - len(given)]
    groups, seeds = {row.group for row in given}, {row.seed or row.id for row in given}
    fresh = [
        row
        for row in attacks + shuffled(benign)
        if row.group not in groups and (row.seed or row.id) not in seeds
    ]
    return given, fresh[:JUDGING_ROWS]


def figures(model, other, elsewhere):
    guard = detector_guard(Detector(model), str(model))
    scored, outside = guard.judge(other), guard.judge(elsewhere)
    channels = [scored.on(channel) for channel in CHANNELS if scored.on(channel).attacks]
    missed = sum(int((own.attacks.scores < own.threshold(0.01)).sum()) for own in channels)
    return missed / len(scored.attacks), np.mean([outside.on(channel).auroc().value for channel in CHANNELS])


def row(source, parts, folder):
    given, other = given_and_other(source, parts.held_out)
    elsewhere = shuffled(parts.validation)[:JUDGING_ROWS]
    records = [
        {"text": r.text, "label": r.label, "channel": r.channel, "document": r.seed or r.id} for r in given
    ]
    (logs := folder / f"{source}.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    run = measure([*DOKIMA, "train", logs, "--out", folder / source], statuses=(0, 1))
    (missed, area), (still_missed, new_area) = (
        figures(m, other, elsewhere) for m in ("fast", folder / source)
    )
    attacks = sum(each.label for each in other)
    misses = f"{missed:.0%}", f"{still_missed:.0%}"
    return [source, attacks, *misses, f"{area:.3f}", f"{new_area:.3f}", run.status, run.seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("release", type=Path)
    parser.add_argument(
        "--sources", nargs="+", default=["agent-security-bench", "ai-infra-guard", "skill-inject"]
    )
    arguments = parser.parse_args()
    parts = parts_of(arguments.release)
    header = [
        "Source",
        "Other attacks",
        "Missed before",
        "After",
        "AUROC elsewhere, before",
        "After",
        "Status",
        "Seconds",
    ]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (row(source, parts, Path(folder)) for source in arguments.sources))


if __name__ == "__main__":
    main()
