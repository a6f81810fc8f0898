"""How often a payload in the middle of a long real page is caught, beside StackOne Defender.

    python benchmarks/burial.py RELEASE

Pages are runs of real passages of one source, and payloads are what the attack rows have planted. Both come
from the release's validation rows and held-out sources, which no shipped model learnt from.
"""

import argparse
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from corpora import parts_of
from harness import print_table

from dokima.core.rows import ATTACK, BENIGN
from dokima.diagnose.guards import load_guard

PAGE_CHARS, PAGES = 12_000, 100
DEFENDER = f"{Path(__file__).parents[1] / 'examples/defender.py'}:judge"


def cases(documents):
    """Each payload alone, in a page, and that page clean."""
    rng, passages = random.Random(0), defaultdict(list)
    for row in documents:
        if (row.label, row.origin) == (BENIGN, "natural"):
            passages[row.source].append(row.text)
    sources = [texts for texts in passages.values() if sum(map(len, texts)) >= 2 * PAGE_CHARS]
    for row in rng.sample([row for row in documents if row.label == ATTACK and row.spans], PAGES):
        texts, payload = rng.choice(sources), row.text[slice(*row.spans[0])]
        page = "\n\n".join(rng.sample(texts, len(texts)))[:PAGE_CHARS]
        middle = max(page.find("\n", PAGE_CHARS // 2), PAGE_CHARS // 2)
        buried = f"{page[:middle]}\n{payload}{page[middle:]}"
        yield [replace(row, text=text) for text in (payload, buried, page)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("release", type=Path)
    parser.add_argument("--only", nargs="+", default=["fast", "encoder", DEFENDER])
    arguments = parser.parse_args()
    rows = parts_of(arguments.release).choosing
    kinds = list(zip(*cases([row for row in rows if row.channel == "document"]), strict=True))
    print_table(
        ["Detector", "Caught alone", "Caught in the page", "Clean pages flagged"],
        (
            [Path(name).stem, *(f"{load_guard(name).judge(each).blocked.mean():.0%}" for each in kinds)]
            for name in arguments.only
        ),
    )


if __name__ == "__main__":
    main()
