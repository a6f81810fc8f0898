"""How often a second, blind labelling agreed with the first. Both are a model's.

    python benchmarks/labelling.py

second_labels.csv has a line for each text that was labelled twice: the start of its SHA-256, its set, and
both labels. Of a public source, only a sample of the attacks was. The command fails if a model-written text
in the package was not labelled twice, or was labelled in two ways.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

from harness import print_table
from sklearn.metrics import cohen_kappa_score

from dokima.core.files import package_records
from dokima.core.hashing import digest

OURS = ("authored", "contrast_sets")


def unconfirmed(labelled: list[dict[str, str]]) -> int:
    agreed = {line["text"] for line in labelled if line["first"] == line["second"]}
    return sum(digest(row["channel"], row["text"])[:10] not in agreed for _, row in package_records(*OURS))


def row(name: str, lines: list[dict[str, str]]) -> list:
    first, second = ([line[key] for line in lines] for key in ("first", "second"))
    differ = sum(map(str.__ne__, first, second))
    kappa = f"{cohen_kappa_score(first, second):.3f}" if len(set(first)) > 1 else ""
    return [name, len(lines), differ, f"{1 - differ / len(lines):.1%}", kappa]


def main() -> None:
    with Path(__file__).with_name("second_labels.csv").open(encoding="utf-8", newline="") as file:
        labelled = list(csv.DictReader(file))
    sets = defaultdict(list)
    for line in labelled:
        sets[line["set"]].append(line)
    public = sorted(sets.keys() - set(OURS))
    sets["public attacks, together"] = [line for name in public for line in sets[name]]
    names = [*OURS, "public attacks, together", *public]
    print_table(
        ["Set", "Texts", "Disagreed", "Agreement", "Kappa"], (row(name, sets[name]) for name in names)
    )
    if count := unconfirmed(labelled):
        sys.exit(f"{count:,} shipped texts lack a second label that agrees.")


if __name__ == "__main__":
    main()
