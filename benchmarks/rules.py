"""Each rule's hits on attacks and false alarms on benign rows.

python benchmarks/rules.py RELEASE    # or any labelled file
"""

import argparse
from collections import Counter

from harness import print_table

from dokima.core.rows import ATTACK, BENIGN
from dokima.detect.reveal import reveal
from dokima.detect.rules import RULES, match_rules
from dokima.tables.rows import read_rows

ANY = "any rule"
KINDS = ("attacks", "real benign", "other benign")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--show", action="store_true", help="also list the false alarms")
    arguments = parser.parse_args()

    sizes, counts, alarms = Counter(), Counter(), []
    for row in read_rows(arguments.data):
        kind = KINDS[0 if row.label == ATTACK else 1 if row.origin in ("natural", None) else 2]
        text = reveal(row.text).text
        hits = match_rules(text, row.channel)
        sizes[kind] += 1
        counts.update((name, kind) for name in {ANY, *(hit.rule for hit in hits)} if hits)
        if hits and row.label == BENIGN:
            start, end = hits[0].span
            alarms.append(f"{row.id} {row.source} {hits[0].rule} {text[max(start - 60, 0) : end + 60]!r}")

    print_table(
        ["Rule", *(f"Of {sizes[kind]:,} {kind}" for kind in KINDS)],
        ([name, *(counts[name, kind] for kind in KINDS)] for name in [*(rule.name for rule in RULES), ANY]),
    )
    if arguments.show:
        print("", *alarms, sep="\n")


if __name__ == "__main__":
    main()
