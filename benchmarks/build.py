"""Time and memory of `dokima build` with a warm cache, and whether builds match in every byte.

    python benchmarks/build.py starter
    python benchmarks/build.py full --mirror DIR

No other tool does this job, so the yardstick is scikit-learn fitting one n-gram model on the same rows.
"""

import sys
import tempfile
from pathlib import Path

from harness import DOKIMA, measure, print_table

from dokima.release.manifest import read_manifest

SURROUNDINGS = {
    "first": {},
    "warm": {"PYTHONHASHSEED": "1", "TZ": "Asia/Tokyo"},
    "warm, one thread": {
        "PYTHONHASHSEED": "2",
        "TZ": "America/Lima",
        **dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    },
}
YARDSTICK = """
import sys, pyarrow.parquet as pq
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import SGDClassifier
rows = pq.read_table(sys.argv[1]).to_pydict()
features = HashingVectorizer(analyzer="char", ngram_range=(3, 5)).transform(rows["text"])
SGDClassifier().fit(features, rows["label"])
"""


def results(scratch: Path):
    for name, env in SURROUNDINGS.items():
        run = measure([*DOKIMA, "build", *sys.argv[1:], "--out", scratch / name], env=env)
        manifest = read_manifest(scratch / name)  # it holds every other file's hash
        same = "yes" if manifest == read_manifest(scratch / "first") else "NO"
        yield f"dokima build, {name}", sum(manifest.rows.values()), run.seconds, run.peak_mb, same
    run = measure([sys.executable, "-c", YARDSTICK, scratch / "first" / "data"])
    yield "scikit-learn, one n-gram model", sum(manifest.rows.values()), run.seconds, run.peak_mb, ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Run", "Rows", "Seconds", "Peak MB", "Same bytes"], results(Path(folder)))
