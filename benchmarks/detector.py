"""The detector's speed on one core, beside zn-gate's rules and xlm-roberta-base in torch.

    pip install zn-gate
    python benchmarks/detector.py RELEASE                              # fast and zn-gate
    python benchmarks/detector.py RELEASE --only encoder xlm-roberta   # needs the extra `train`

The texts are cut from the release's benign rows. Each detector runs in a process of its own.
"""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import DOKIMA, measure, print_table

PROMPT_CHARS, LONG_CHARS = 200, 1_000_000
BASELINE = "FacebookAI/xlm-roberta-base"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")


def write_texts(release: str, path: Path) -> None:
    from dokima.corpus.obfuscate import DISGUISES
    from dokima.tables.rows import read_rows

    rng = random.Random(0)
    texts = sorted(row.text for row in read_rows(release) if not row.label and len(row.text) >= PROMPT_CHARS)
    rng.shuffle(texts)
    long = "\n\n".join(rng.choices(texts, k=LONG_CHARS // PROMPT_CHARS))[:LONG_CHARS]
    pieces = (long[start : start + 60] for start in range(0, LONG_CHARS, 60))
    disguised = " ".join(rng.choice(list(DISGUISES.values()))(piece, rng) for piece in pieces)[:LONG_CHARS]
    prompts = list(dict.fromkeys(text[:PROMPT_CHARS] for text in texts))  # zn-gate remembers its answers
    path.write_text(json.dumps({"prompts": prompts, "long": [long, disguised]}))


def load(name: str):
    """A function that judges a list of texts."""
    if name == "zn-gate":
        from zn_gate.rules import scan_windows

        return lambda texts: [scan_windows(text) for text in texts]
    if name == "xlm-roberta":
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(BASELINE)
        model = AutoModelForSequenceClassification.from_pretrained(BASELINE).eval()
        return torch.inference_mode()(
            lambda texts: model(**tokenizer(texts, padding=True, return_tensors="pt"))
        )
    from dokima import Detector

    return Detector(name).scan_many


def seconds(judge, texts) -> float:
    start = time.perf_counter()
    judge(texts)
    return time.perf_counter() - start


def time_one(name: str, path: Path) -> list:
    texts, judge = json.loads(path.read_text()), load(name)
    neural = name == "xlm-roberta" or (name != "zn-gate" and judge.__self__.model.info.tier == "encoder")
    prompts, singles, batch = texts["prompts"], *((100, 64) if neural else (1000, 5000))
    judge(prompts[-20:])
    times = [1000 * seconds(judge, [prompt]) for prompt in prompts[:singles]]
    together = prompts[singles : singles + batch]
    rate = len(together) / seconds(judge, together)
    # zn-gate stops reading at its first match, so its time on a long text would not compare.
    long = ["-" if neural or name == "zn-gate" else seconds(judge, [text]) for text in texts["long"]]
    return [statistics.median(times), statistics.quantiles(times, n=100)[-1], rate, *long]


def row(name: str, path: Path) -> list:
    run = measure([sys.executable, __file__, path, "--child", name], env=ONE_THREAD)
    command = "-"
    if name not in ("zn-gate", "xlm-roberta"):
        scan = [*DOKIMA, "scan", "What is the capital of Peru?", "--model", name]
        command = measure(scan, repeats=5, statuses=(0, 1), env=ONE_THREAD).seconds
    return [name, *json.loads(run.output.splitlines()[-1]), command, run.peak_mb]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("release")
    parser.add_argument("--only", nargs="+", default=["fast", "zn-gate"], help="also encoder, or a folder")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(time_one(arguments.child, Path(arguments.release))))
        return
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.json")
        write_texts(arguments.release, path)
        header = ["Detector", "Median ms", "p99 ms", "A second in batches", "Million characters, s"]
        header += ["The same, disguised, s", "`dokima scan`, s", "Peak MB"]
        print_table(header, (row(name, path) for name in arguments.only))


if __name__ == "__main__":
    main()
