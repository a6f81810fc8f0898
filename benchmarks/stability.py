"""How many old rows change their split when 1% more are added, by the sizes of the corpus's groups."""

import random
from collections.abc import Callable

import numpy as np
from harness import print_table

from dokima.group.splitter import assign_splits

ROWS, CORPORA, AIM = 2_000, 200, 0.03
RATIOS = {"train": 0.8, "val": 0.1, "test": 0.1}
Size = Callable[[random.Random], int]
SHAPES: dict[str, Size] = {
    "1": lambda rng: 1,
    "1 to 5": lambda rng: rng.randint(1, 5),
    "1 to 20": lambda rng: rng.randint(1, 20),
    "1 to 120": lambda rng: rng.randint(1, 120),
    "mostly 1, a few up to 250": lambda rng: min(int(rng.paretovariate(1.1)), 250),
}


def moved_share(size: Size, seed: int) -> float:
    """With an odd seed the new rows are twins of old ones, and with an even seed they stand alone."""
    rng, rows = random.Random(seed), []
    while len(rows) < ROWS:
        rows += [(f"old{len(rows)}", rng.randrange(2))] * size(rng)
    added = rng.sample(rows, len(rows) // 100)
    if seed % 2 == 0:
        added = [(f"new{at}", label) for at, (_, label) in enumerate(added)]
    before, after = (assign_splits(*zip(*each, strict=True), RATIOS, seed) for each in (rows, rows + added))
    return sum(map(str.__ne__, before, after)) / len(before)


def line(name: str, size: Size) -> tuple[str, ...]:
    moved = np.array([moved_share(size, seed) for seed in range(CORPORA)])
    return name, f"{np.median(moved):.1%}", f"{moved.max():.1%}", f"{(moved > AIM).sum()} of {CORPORA}"


if __name__ == "__main__":
    header = "Rows in a group", "Moved, median", "Moved, worst", f"Corpora where over {AIM:.0%} moved"
    print_table(header, (line(*shape) for shape in SHAPES.items()))
