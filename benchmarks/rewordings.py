"""How many planted translations `rewordings` names, and how many unrelated rows.

    python benchmarks/rewordings.py [FILE] [--seed 0]

Texts of the shipped translation cache are dealt to train and test, each in one of its languages, with no
`seed` or `lang`. Some test rows translate a train row. FILE, if given, adds real text of other groups to both
splits. A pair of those that is named counts against the check, even if it is a true paraphrase.
"""

import argparse
import os
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness import print_table
from translation_checks import shipped

from dokima.checks.rewordings import BUDGET, rewordings
from dokima.checks.subject import Subject, with_groups
from dokima.core.rows import Row
from dokima.tables.rows import read_rows
from dokima.text.language import language_of

PLANTED, UNRELATED, TRAIN, REAL = 200, 400, 800, 1500


def corpus(rng: random.Random, real: list[Row]) -> list[Row]:
    versions = defaultdict(list)
    for request, translation, label in shipped():
        versions[request.text, label].append(translation)
    rows = []
    for number, (text, label) in enumerate(rng.sample(sorted(versions), PLANTED + UNRELATED + TRAIN)):
        translation = rng.choice(versions[text, label])
        if number < PLANTED:
            rows.append(Row(f"seed-{number}", text, label, split="train"))
            rows.append(Row(f"planted-{number}", translation, label, split="test"))
        else:
            split = "test" if number < PLANTED + UNRELATED else "train"
            rows.append(Row(f"other-{number}", rng.choice([text, translation]), label, split=split))
    for number, row in enumerate(real):
        rows.append(Row(f"real-{number}", row.text, row.label, split="train" if number % 4 else "test"))
    return rows


def real_rows(file: Path, rng: random.Random) -> list[Row]:
    rows = [row for row in read_rows(file, splits=False) if row.origin in (None, "natural")]
    sample = with_groups(rng.sample(rows, min(2 * REAL, len(rows))))
    return list({row.group: row for row in sample}.values())[:REAL]


def lines(file: Path | None, seed: int) -> Iterator[list[object]]:
    additions = {"the cache's texts": []}
    if file:
        real = real_rows(file, random.Random(seed))
        english = [row for row in real if language_of(row.text) == "en"]
        additions |= {"with real text in English": english, "with real text in any language": real}
    corpora = {name: corpus(random.Random(seed), added) for name, added in additions.items()}
    last = list(corpora.values())[-1]
    runs = [(name, rows, len(rows)) for name, rows in corpora.items()]
    runs += [(f"the last, at {times} times the limit", last, int(len(last) / times)) for times in (1.2, 5)]
    for name, rows, limit in runs:
        os.environ[BUDGET] = str(limit)
        start = time.process_time()
        result = rewordings(Subject(rows))
        if result.status == "skipped":
            raise SystemExit(result.summary)
        partners = {finding.rows[1]: finding.rows[0] for finding in result.findings}
        found = sum(partners.get(f"planted-{number}") == f"seed-{number}" for number in range(PLANTED))
        others = [row.id for row in rows if row.split == "test" and not row.id.startswith("planted")]
        named = len(partners.keys() & others)
        yield [
            name,
            len(rows),
            f"{found} of {PLANTED} ({found / PLANTED:.1%})",
            f"{named} of {len(others)} ({named / len(others):.1%})",
            time.process_time() - start,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    header = ["Corpus", "Rows", "Planted translations named", "Unrelated test rows named", "CPU seconds"]
    print_table(header, lines(options.file, options.seed))


if __name__ == "__main__":
    main()
