"""Time and memory of a whole `dokima audit`, beside the usual notebook on the same rows.

    python benchmarks/audit.py [--rows 25000] [--mirror DIR]

The notebook does two of the audit's jobs: datasketch finds near-duplicates, and scikit-learn fits a
character n-gram probe.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from harness import DOKIMA, measure, print_table
from pyarrow import parquet

from dokima.core.recipe import load_recipe
from dokima.corpus.reading import read_source
from dokima.corpus.store import Store
from dokima.corpus.tally import Tally

NOTEBOOK = """
import sys
sys.path.insert(0, sys.argv[2])
from grouping_peers import datasketch_pairs
from pyarrow import parquet
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

rows = parquet.read_table(sys.argv[1]).to_pylist()
print(sum(rows[a]["split"] != rows[b]["split"] for a, b in datasketch_pairs([r["text"] for r in rows])))
train, val = ([row for row in rows if row["split"] == name] for name in ("train", "val"))
ngrams = TfidfVectorizer(analyzer="char", ngram_range=(3, 5), min_df=2)
model = LogisticRegression().fit(ngrams.fit_transform(r["text"] for r in train), [r["label"] for r in train])
print(model.score(ngrams.transform(r["text"] for r in val), [r["label"] for r in val]))
"""


def write_corpus(count: int, mirror: Path | None, path: Path) -> None:
    """Uncleaned rows of the `full` pool, split at random and with no languages: every check has work."""
    recipe, rng = load_recipe("full"), random.Random(0)
    store, labels = Store(recipe, mirror), recipe.blueprint.labels
    pool = [source for source in recipe.blueprint.sources if source.role == "pool"]
    rows = [row for source in pool for row in read_source(source, store, labels, Tally())]
    records = [
        {name: getattr(row, name) for name in ("text", "label", "family", "channel", "source", "document")}
        | {"split": rng.choices(["train", "val", "test"], [8, 1, 1])[0]}
        for row in rng.sample(rows, count)
    ]
    parquet.write_table(pa.Table.from_pylist(records), path)
    print(f"{count:,} rows, {sum(len(record['text']) for record in records):,} characters")


def runs(corpus: Path, repeats: int) -> Iterator[list[object]]:
    audit = [*DOKIMA, "audit", corpus, "--json", "--html", corpus.with_suffix(".html")]
    checks = json.loads(measure(audit, statuses=(0, 1)).output)["checks"]  # also fills the caches
    if checks["stop_rule"]["status"] == "skipped":
        raise SystemExit(f"The stop rule did not run: {checks['stop_rule']['summary']}")
    commands = {
        f"dokima audit, {len(checks)} checks and the report": audit,
        "datasketch and scikit-learn, 2 checks": [DOKIMA[0], "-c", NOTEBOOK, corpus, Path(__file__).parent],
    }
    for name, command in commands.items():
        run = measure(command, repeats, statuses=(0, 1) if command is audit else (0,))
        yield [name, run.seconds, run.cpu_seconds, run.peak_mb]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=25_000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--mirror", type=Path, help="a folder that supplies the pool's files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_corpus(options.rows, options.mirror, corpus := Path(folder, "corpus.parquet"))
        print_table(["Tool", "Seconds", "CPU seconds", "Peak MB"], runs(corpus, options.repeats))


if __name__ == "__main__":
    main()
