"""How many flipped labels head the sheet, beside cleanlab on the same rows; and what `audit` estimates.

    python benchmarks/review.py FILE... [--rows 3000] [--seeds 3]

Each FILE is labelled rows. A sample of it has 3% of its labels flipped at random, and the figure is the share
of those among as many first rows. Its own wrong labels count as misses. cleanlab ranks by self-confidence,
from 5-fold logistic regression on TF-IDF character n-grams.
"""

import argparse
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from cleanlab.rank import get_label_quality_scores
from harness import print_table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import dokima
from dokima.checks.label_noise import label_noise
from dokima.checks.subject import Subject
from dokima.checks.suspects import error_probabilities
from dokima.core.rows import Row
from dokima.labelling.opinions import neighbours_say
from dokima.tables.rows import read_rows

FLIPPED = 0.03


def sheet(rows: list[Row], top: int) -> list[int]:
    records = [{"id": row.id, "text": row.text, "label": row.label, "channel": row.channel} for row in rows]
    return list(map(int, dokima.review(records, top=top).sheet["id"].to_pylist()))


def without_detector(rows: list[Row], top: int) -> list[int]:
    """The shipped detector has learnt from many public sources. This is what is left without it."""
    labels = np.array([row.label for row in rows])
    return np.argsort(-error_probabilities([neighbours_say(rows, labels)], labels))[:top].tolist()


def cleanlab(rows: list[Row], top: int) -> list[int]:
    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    matrix, labels = ngrams.fit_transform(row.text for row in rows), np.array([row.label for row in rows])
    folds, model = StratifiedKFold(5, shuffle=True, random_state=0), LogisticRegression(C=10, max_iter=300)
    probabilities = cross_val_predict(model, matrix, labels, cv=folds, method="predict_proba")
    return np.argsort(get_label_quality_scores(labels, probabilities))[:top].tolist()


def estimate(rows: list[Row]) -> float:
    return label_noise(Subject(rows)).figures.get("wrong_share", np.nan)


def lines(files: list[Path], most: int, seeds: int) -> Iterator[list[object]]:
    for file in files:
        whole = read_rows(file, splits=False)
        sample = random.Random(0).sample(whole, min(most, len(whole)))
        clean = [Row(str(at), row.text, row.label, channel=row.channel) for at, row in enumerate(sample)]
        sheet(clean[:100], 10)  # loads and compiles, which is not timed
        found, seconds, estimates = np.zeros((3, seeds)), np.zeros((3, seeds)), []
        for seed in range(seeds):
            flipped = set(random.Random(seed).sample(range(len(clean)), round(FLIPPED * len(clean))))
            rows = [replace(row, label=row.label ^ (at in flipped)) for at, row in enumerate(clean)]
            estimates.append(estimate(rows))
            for number, rank in enumerate((sheet, without_detector, cleanlab)):
                start = time.process_time()
                found[number, seed] = len(flipped.intersection(rank(rows, len(flipped)))) / len(flipped)
                seconds[number, seed] = time.process_time() - start
        yield [
            f"{file.parent.name}/{file.name[:13]}",
            len(clean),
            *(f"{share:.1%}" for share in found.mean(axis=1)),
            f"{seconds[0].mean():.1f}; {seconds[2].mean():.1f}",
            f"{estimate(clean):.1%}; {np.mean(estimates):.1%}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    header = ["File", "Rows", "`review`", "Without the detector", "cleanlab"]
    header += ["CPU seconds: `review`; cleanlab", "`audit`'s estimate: before; after"]
    print_table(header, lines(options.files, options.rows, options.seeds))


if __name__ == "__main__":
    main()
