"""Time, memory and leaks of `dokima split`, beside datasketch and rensa. docs/splitting.md has the method."""

import argparse
import json
import sys
import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter, process_time

import numba
import numpy as np
from grouping_peers import PEERS, shingles
from grouping_rows import Labelled, grown, hard_shapes, real_rows, write_rows
from harness import DOKIMA, Run, measure, print_table
from pyarrow import parquet
from rensa import RMinHash
from sklearn.feature_extraction.text import CountVectorizer

import dokima
from dokima.group.compiled import spread_states
from dokima.group.minhash import BINS, fill_bins, sign
from dokima.group.shingles import pack

COMPARED_ROWS = 40_000
Line = tuple[object, ...]


def split(source: Path, *options: str, repeats: int = 1) -> Run:
    return measure([*DOKIMA, "split", source, "--out", source.with_stem("out"), "--json", *options], repeats)


def leaks(sets, path: Path) -> str:
    """Test rows with a twin in train, by comparing every pair. It shares no code with dokima's join."""
    splits, sizes = np.array(parquet.read_table(path)["split"]), sets.getnnz(axis=1)
    test, train = np.flatnonzero(splits == "test"), np.flatnonzero(splits == "train")
    by_shingle, found = sets[train].T.tocsr(), 0
    for rows in np.array_split(test, 1 + len(test) // 200):
        shared = (sets[rows] @ by_shingle).toarray()
        found += int((17 * shared >= 7 * (sizes[rows, None] + sizes[train])).any(axis=1).sum())
    return f"{found:,} of {len(test):,} ({found / len(test):.2%})"


def peers(rows: list[Labelled], folder: Path) -> Iterator[Line]:
    yield "Tool", "Seconds", "CPU seconds", "Peak MB", "Test rows with a twin in train"
    source, out = write_rows(iter(rows), COMPARED_ROWS, folder / "in.parquet"), folder / "out.parquet"
    sets = CountVectorizer(analyzer=shingles, dtype=np.int32).fit_transform(
        t for t, _ in rows[:COMPARED_ROWS]
    )
    script = Path(__file__).with_name("grouping_peers.py")
    tools = {
        "dokima split": partial(split, source, repeats=3),
        "dokima split --approximate": partial(split, source, "--approximate", repeats=3),
        **{peer: partial(measure, [sys.executable, script, peer, source, out]) for peer in PEERS},
    }
    for name, tool in tools.items():
        run = tool()
        yield name, run.seconds, run.cpu_seconds, run.peak_mb, leaks(sets, out)


@numba.njit(nogil=True)
def _fill_matrix(hashes, offsets, matrix, spare, start, stop):
    for row in range(start, stop):
        bins = spare[:BINS]
        fill_bins(hashes[offsets[row] :], offsets[row + 1] - offsets[row], bins, spare[BINS:])
        for at in range(BINS):
            matrix[row, at] = bins[at]


def sign_hashed(hashes, offsets) -> None:
    """dokima's MinHash step alone, with the input and output of rensa's flat interface."""
    matrix = np.empty((len(offsets) - 1, BINS), np.uint32)
    work = partial(_fill_matrix, hashes.view(np.int64), offsets.view(np.int64), matrix)
    spread_states(work, np.diff(offsets.view(np.int64)), lambda: np.empty(3 * BINS, np.int64), "MinHash")


def minhash(rows: list[Labelled], _: Path) -> Iterator[Line]:
    yield "MinHash pass", "Starts from", "Seconds", "CPU seconds"
    texts = [text for text, _ in rows[:COMPARED_ROWS]]
    packed, tokens = pack(texts), [list(shingles(text)) for text in texts]
    hashes = np.array([value for row in RMinHash.hash_token_sets(tokens) for value in row], np.uint64)
    flat = hashes, np.cumsum([0, *map(len, tokens)]).astype(np.uint64), 128, 0
    passes = {
        ("dokima", "strings"): lambda: sign(pack(texts)),
        ("dokima", "UTF-8 after NFKC"): lambda: sign(packed),
        ("dokima", "hashed shingles"): lambda: sign_hashed(*flat[:2]),
        ("rensa", "strings"): lambda: RMinHash.digest_matrix_from_token_sets(map(shingles, texts), 128, 0),
        ("rensa", "shingles"): lambda: RMinHash.digest_matrix_from_token_sets(tokens, 128, 0),
        ("rensa", "hashed shingles"): lambda: RMinHash.digest_matrix_from_flat_token_hashes(*flat),
        ("rensa rho, which samples", "shingles"): lambda: RMinHash.digest_matrix_from_token_sets_rho(
            tokens, 128, 0
        ),
        ("rensa rho, which samples", "hashed shingles"): lambda: (
            RMinHash.digest_matrix_from_flat_token_hashes_rho(*flat)
        ),
    }
    for names, work in passes.items():
        times = (
            timeit.repeat(work, timer=clock, number=1, repeat=3) for clock in (perf_counter, process_time)
        )
        yield *names, *(f"{min(seconds):.3f}" for seconds in times)


def _sizes(rows: list[Labelled], folder: Path, counts: list[int], *modes: list[str]) -> Iterator[Line]:
    yield "Rows", "Mode", "Seconds", "CPU seconds", "Peak MB", "Groups", "Pairs missed, at most"
    for count in counts:
        source = write_rows(grown(rows), count, folder / "in.parquet")
        for options in modes:
            run = split(source, *options)
            summary = json.loads(run.output)
            missed = (summary["estimated_missed"] or {}).get("pairs_at_most", 0)
            yield count, summary["mode"], run.seconds, run.cpu_seconds, run.peak_mb, summary["groups"], missed


def scale(rows: list[Labelled], folder: Path) -> Iterator[Line]:
    return _sizes(rows, folder, [25_000, 250_000], [], ["--approximate"])


def millions(rows: list[Labelled], folder: Path) -> Iterator[Line]:
    return _sizes(rows, folder, [2_500_000], ["--approximate"])


def millions_exact(rows: list[Labelled], folder: Path) -> Iterator[Line]:
    return _sizes(rows, folder, [2_500_000], [])


def shapes(rows: list[Labelled], folder: Path) -> Iterator[Line]:
    yield "Shape", "Seconds", "CPU seconds", "Peak MB", "Groups"
    for name, shape in hard_shapes(rows):
        source = write_rows(iter(shape), len(shape), folder / "in.parquet")
        # A giant group leaves the evaluation splits short of their ratios, which is status 1.
        run = measure([*DOKIMA, "split", source, "--out", folder / "out.parquet", "--json"], statuses=(0, 1))
        yield name, run.seconds, run.cpu_seconds, run.peak_mb, json.loads(run.output)["groups"]


def stability(rows: list[Labelled], _: Path) -> Iterator[Line]:
    """How many old rows change their split when 1% more are added."""
    yield "Rows", "Moved", "Moved with --keep"
    for count in (2_000, 20_000):
        records = [{"text": text, "label": label} for text, label in rows[: count + count // 100]]
        before = dokima.split(records[:count])
        results = dokima.split(records), dokima.split(records, keep=before.table)
        moved = (sum(map(str.__ne__, before.splits, after.splits)) for after in results)
        yield f"{count:,}", *map(str, moved)


def main() -> None:
    parts = {
        part.__name__: part for part in (peers, minhash, scale, shapes, stability, millions, millions_exact)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts)[:5])
    parser.add_argument("--mirror", type=Path, help="a folder that holds the full blueprint's sources")
    arguments = parser.parse_args()
    rows = real_rows(arguments.mirror)
    print(f"{len(rows):,} real rows of {np.mean([len(text) for text, _ in rows]):.0f} characters on average")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        warm_up = write_rows(iter(rows), 5000, folder / "in.parquet")
        split(warm_up), split(warm_up, "--approximate")  # compiles the kernels, if this is their first use
        for part in arguments.only:
            lines = parts[part](rows, folder)
            print_table(next(lines), lines)


if __name__ == "__main__":
    main()
