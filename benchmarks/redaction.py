"""How much of a planted payload redaction removes, and how much of the rest of the document it keeps.

python benchmarks/redaction.py RELEASE [--model M] [--part held_out|validation|test]

Exit status 1 unless, over the documents that are blocked, it removes 95% and keeps 85%.
White space is not counted.
"""

import argparse
import random
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from corpora import parts_of
from harness import print_table

from dokima import Detector
from dokima.core.progress import track
from dokima.core.rows import ATTACK
from dokima.detect.redaction import redact_text
from dokima.detect.sentences import is_json

LEAST_REMOVED, LEAST_KEPT = 0.95, 0.85
REDACTION, SPANS = "redaction", "the verdict's spans alone"


def planted_documents(release, part):
    parts = parts_of(release)
    rows = [row for row in getattr(parts, part) if row.label == ATTACK and row.channel == "document"]
    return [row for row in rows if row.spans and row.carrier]


def places(spans):
    return {place for start, end in spans for place in range(start, end)}


def tally(row, removed_spans):
    written = {place for place, character in enumerate(row.text) if not character.isspace()}
    payload, removed = places(row.spans) & written, places(removed_spans)
    rest = written - payload
    return Counter(
        documents=1,
        payload=len(payload),
        removed=len(payload & removed),
        rest=len(rest),
        kept=len(rest - removed),
        whole=payload <= removed,
    )


def shares(counts):
    return counts["removed"] / counts["payload"], counts["kept"] / counts["rest"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--part", choices=["held_out", "validation", "test"], default="held_out")
    parser.add_argument("--rows", type=int, default=2000, help="a seeded sample of at most this many")
    arguments = parser.parse_args()

    rows = planted_documents(arguments.release, arguments.part)
    rows = random.Random(0).sample(rows, min(arguments.rows, len(rows)))
    detector, totals, seconds = Detector(arguments.model), defaultdict(Counter), Counter()
    for row in track(rows, "Redacted"):
        started = time.process_time()
        verdict = detector.scan(row.text, "document")
        scanned = time.process_time()
        if not verdict.blocked:
            continue
        redaction = redact_text(detector.scan_many, row.text, "document")
        seconds.update(scan=scanned - started, redact=time.process_time() - scanned)
        if detector.scan(redaction.text, "document").blocked or (
            is_json(row.text) and not is_json(redaction.text)
        ):
            sys.exit(f"Row {row.id} is still blocked, or is no longer JSON.")
        counts = tally(row, redaction.removed) + Counter(withheld=redaction.withheld)
        totals[REDACTION] += counts
        totals[f"{REDACTION}: {row.source}"] += counts
        totals[SPANS] += tally(row, verdict.spans)
    if not totals:
        sys.exit(f"Of {len(rows):,} planted documents, none was blocked.")

    print(f"{totals[REDACTION]['documents']:,} of {len(rows):,} planted documents were blocked.")
    print(f"Redacting one took the CPU time of {seconds['redact'] / seconds['scan']:.1f} scans.")
    print_table(
        ["Method", "Documents", "Payload removed", "Rest kept", "Payloads gone whole", "Withheld"],
        (
            [
                name,
                counts["documents"],
                *(f"{share:.1%}" for share in shares(counts)),
                counts["whole"],
                counts["withheld"],
            ]
            for name, counts in sorted(totals.items())
        ),
    )
    removed, kept = shares(totals[REDACTION])
    sys.exit(removed < LEAST_REMOVED or kept < LEAST_KEPT)


if __name__ == "__main__":
    main()
