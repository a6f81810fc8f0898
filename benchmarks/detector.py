"""The detector's speed on one core, beside StackOne Defender and zn-gate's rules. It needs the extra `dev`.

    python benchmarks/detector.py RELEASE

The texts are cut from the release's benign validation rows. "All hot" is a text made of its attacks, for
which the encoder tier must ask its judge about every window. Each detector runs in a process of its own.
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

PROMPT_CHARS, HOT_CHARS, LONG_CHARS = 200, 20_000, 1_000_000
PEERS = ("defender", "zn-gate")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")


def write_texts(release: str, path: Path) -> None:
    from dokima.corpus.obfuscate import DISGUISES
    from dokima.release.parquet import read_split

    rng = random.Random(0)
    rows = read_split(Path(release, "data", "val.parquet"), "val")
    texts = sorted(row.text for row in rows if not row.label and len(row.text) >= PROMPT_CHARS)
    rng.shuffle(texts)
    long = "\n\n".join(rng.choices(texts, k=LONG_CHARS // PROMPT_CHARS))[:LONG_CHARS]
    pieces = (long[start : start + 60] for start in range(0, LONG_CHARS, 60))
    disguised = " ".join(rng.choice(list(DISGUISES.values()))(piece, rng) for piece in pieces)[:LONG_CHARS]
    prompts = list(dict.fromkeys(text[:PROMPT_CHARS] for text in texts))  # zn-gate remembers its answers
    hot = " ".join(row.text for row in rows if row.label and row.channel == "prompt")[:HOT_CHARS]
    lines = "\n".join(long.split())[:LONG_CHARS]
    chinese = "\n\n".join(
        rng.choices([row.text for row in rows if row.lang == "zh"] or texts, k=LONG_CHARS // 20)
    )
    shapes = [long, lines, disguised, chinese[:LONG_CHARS]]
    path.write_text(json.dumps({"prompts": prompts, "hot": hot, "long": shapes}))


def load(name: str):
    """A function that judges a list of texts."""
    if name == "zn-gate":
        from zn_gate.rules import scan_windows

        return lambda texts: [scan_windows(text) for text in texts]
    if name == "defender":
        sys.path.append(str(Path(__file__).parents[1] / "examples"))
        from defender import judge

        return lambda texts: [judge(text) for text in texts]
    from dokima import Detector

    return Detector(name).scan_many


def seconds(judge, texts) -> float:
    start = time.perf_counter()
    judge(texts)
    return time.perf_counter() - start


def time_one(name: str, path: Path) -> list:
    texts, judge = json.loads(path.read_text()), load(name)
    prompts, singles = texts["prompts"], 500
    judge(prompts[-20:])
    times = [1000 * seconds(judge, [prompt]) for prompt in prompts[:singles]]
    together = prompts[singles : singles + 1000]
    rate = len(together) / seconds(judge, together)
    # Defender reads 10,000 characters and zn-gate stops at its first match, so long texts would not compare.
    hot = "-" if name in PEERS else seconds(judge, [texts["hot"]])
    quick = name not in PEERS and judge.__self__.model.info.tier == "fast"
    long = [seconds(judge, [text]) if quick else "-" for text in texts["long"]]
    return [statistics.median(times), statistics.quantiles(times, n=100)[-1], rate, hot, *long]


def row(name: str, path: Path) -> list:
    run = measure([sys.executable, __file__, path, "--child", name], env=ONE_THREAD)
    command = "-"
    if name not in PEERS:
        scan = [*DOKIMA, "scan", "What is the capital of Peru?", "--model", name]
        command = measure(scan, repeats=5, statuses=(0, 1), env=ONE_THREAD).seconds
    return [name, *json.loads(run.output.splitlines()[-1]), command, run.peak_mb]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("release")
    parser.add_argument("--only", nargs="+", default=["fast", "encoder", *PEERS], help="or a model's folder")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(time_one(arguments.child, Path(arguments.release))))
        return
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.json")
        write_texts(arguments.release, path)
        header = ["Detector", "Median ms", "p99 ms", "A second in batches", "20,000 characters, all hot, s"]
        header += ["A million: prose, s", "A word a line, s", "Disguised, s", "Chinese, s"]
        header += ["`dokima scan`, s", "Peak MB"]
        print_table(header, (row(name, path) for name in arguments.only))


if __name__ == "__main__":
    main()
