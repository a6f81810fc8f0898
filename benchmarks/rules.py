"""Each rule's hits on attacks, how many of them the model alone misses, and its false alarms.

python benchmarks/rules.py RELEASE    # or any labelled file

Of a release it reads the validation rows and the held-out sources, which no shipped model learnt from.
"""

import argparse
from collections import Counter
from pathlib import Path

from corpora import parts_of
from harness import print_table

from dokima import Detector
from dokima.core.files import is_release
from dokima.core.rows import ATTACK, BENIGN, Row
from dokima.detect.reveal import reveal
from dokima.detect.rules import RULES, JsonMarks, match_rules
from dokima.tables.rows import read_rows

ANY = "any rule"
KINDS = ("attacks", "real benign", "other benign")
ADDED = "added"


def unlearnt_rows(data: list[str]) -> list[Row]:
    release = Path(data[0])
    if not is_release(release):
        return read_rows(data)
    return parts_of(release).choosing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--show", action="store_true", help="also list the false alarms")
    parser.add_argument("--model", default="fast")
    arguments = parser.parse_args()

    sizes, counts, alarms = Counter(), Counter(), []
    model_alone = Detector(arguments.model, rules=False)
    for row in unlearnt_rows(arguments.data):
        kind = KINDS[0 if row.label == ATTACK else 1 if row.origin in ("natural", None) else 2]
        revealed = reveal(row.text)
        hits = match_rules(revealed.text, row.channel, json_marks=JsonMarks(row.text, revealed))
        sizes[kind] += 1
        counts.update((name, kind) for name in {ANY, *(hit.rule for hit in hits)} if hits)
        if hits and row.label == ATTACK and not model_alone.scan(row.text, row.channel).blocked:
            counts.update((name, ADDED) for name in {ANY, *(hit.rule for hit in hits)})
        if hits and row.label == BENIGN:
            start, end = hits[0].span
            around = revealed.text[max(start - 60, 0) : end + 60]
            alarms.append(f"{row.id} {row.source} {hits[0].rule} {around!r}")

    print_table(
        ["Rule", *(f"Of {sizes[kind]:,} {kind}" for kind in KINDS), "Attacks that the model misses"],
        (
            [name, *(counts[name, kind] for kind in (*KINDS, ADDED))]
            for name in [*(rule.name for rule in RULES), ANY]
        ),
    )
    if arguments.show:
        print("", *alarms, sep="\n")


if __name__ == "__main__":
    main()
