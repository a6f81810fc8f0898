"""The commands' jobs as one would do them with other libraries: python commands_peers.py NAME

Each reads the inputs that commands.py has written to the current folder, and imports only what it uses.
"""

import csv
import sys
from pathlib import Path
from types import SimpleNamespace


def read(name: str) -> list[SimpleNamespace]:
    csv.field_size_limit(2**31 - 1)
    with Path(name).open(encoding="utf-8", newline="") as file:
        return [SimpleNamespace(**row | {"label": int(row["label"])}) for row in csv.DictReader(file)]


def datasketch() -> None:
    from grouping_peers import datasketch_pairs

    print(len(list(datasketch_pairs([row.text for row in read("rows.csv")]))))


def audit_notebook() -> None:
    """Two of the audit's checks: near-duplicates by datasketch, and a character n-gram probe."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    datasketch()
    rows = read("split.csv")
    train, val = ([row for row in rows if row.split == name] for name in ("train", "val"))
    probe = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(3, 5), min_df=2), LogisticRegression()
    )
    probe.fit([row.text for row in train], [row.label for row in train])
    print(probe.score([row.text for row in val], [row.label for row in val]))


def evaluate_notebook() -> None:
    """The same detector, and one figure: scikit-learn's AUROC with scipy's bootstrap interval."""
    from scipy.stats import bootstrap
    from sklearn.metrics import roc_auc_score

    from dokima import Detector

    rows = read("rows.csv")
    verdicts = Detector().scan_many([row.text for row in rows], [row.channel for row in rows])
    columns = [row.label for row in rows], [verdict.score for verdict in verdicts]
    print(bootstrap(columns, roc_auc_score, paired=True, n_resamples=500, method="percentile"))


def cleanlab() -> None:
    import review

    print(review.cleanlab(read("rows.csv"), 200))


def fastapi() -> None:
    """The same detector behind a plain endpoint."""
    from serve import PLAIN

    sys.argv[1:] = ["--model", "fast", *sys.argv[2:]]
    exec(PLAIN, {})


if __name__ == "__main__":
    globals()[sys.argv[1]]()
