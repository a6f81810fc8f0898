"""Time, memory and leaks of `dokima split`, beside datasketch and rensa. docs/splitting.md has the method."""

import argparse
import json
import sys
import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numba
import numpy as np
from grouping_inputs import Inputs
from grouping_peers import PEERS, shingles
from grouping_rows import hard_shapes, write_rows
from harness import DOKIMA, Run, measure, print_table
from pyarrow import parquet
from rensa import RMinHash

import dokima
from dokima.group.compiled import spread_states
from dokima.group.minhash import BINS, fill_bins, sign
from dokima.group.shingles import pack

COMPARED_ROWS = 50_000
SCALES = (25_000,), (250_000,), (250_000, "--approximate"), (2_500_000,)
Line = tuple[object, ...]


def split(source: Path, folder: Path, *options: str, repeats: int = 1) -> Run:
    command = [*DOKIMA, "split", source, "--out", folder / "out.parquet", "--json", *options]
    # A giant group leaves the evaluation splits short of their ratios, which is status 1.
    return measure(command, repeats, statuses=(0, 1))


def leaks(twins: np.ndarray, path: Path) -> str:
    splits = np.array(parquet.read_table(path)["split"])
    rows, partners = np.vstack([twins, twins[:, ::-1]]).T
    leaking = np.unique(rows[(splits[rows] == "test") & (splits[partners] == "train")])
    return f"{len(leaking):,} of {np.count_nonzero(splits == 'test'):,}"


def peers(inputs: Inputs, folder: Path) -> Iterator[Line]:
    yield "Tool", "Seconds", "CPU seconds", "Peak MB", "Test rows with a twin in train"
    source, twins, out = inputs.corpus(COMPARED_ROWS), inputs.twins(COMPARED_ROWS), folder / "out.parquet"
    script = Path(__file__).with_name("grouping_peers.py")
    tools = {
        "`dokima split`": partial(split, source, folder, repeats=3),
        "`dokima split --approximate`": partial(split, source, folder, "--approximate", repeats=3),
        **{peer: partial(measure, [sys.executable, script, peer, source, out]) for peer in PEERS},
    }
    for name, tool in tools.items():
        run = tool()
        yield name, run.seconds, run.cpu_seconds, run.peak_mb, leaks(twins, out)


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


def minhash(inputs: Inputs, _: Path) -> Iterator[Line]:
    yield "MinHash pass", "Starts from", "Seconds"
    texts = [text for text, _ in inputs.rows[:COMPARED_ROWS]]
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
        yield *names, f"{min(timeit.repeat(work, number=1, repeat=2)):.3f}"


def scale(inputs: Inputs, folder: Path) -> Iterator[Line]:
    yield "Rows", "Mode", "Seconds", "CPU seconds", "Peak MB"
    for count, *options in SCALES:
        run = split(inputs.corpus(count), folder, *options)
        yield count, json.loads(run.output)["mode"], run.seconds, run.cpu_seconds, run.peak_mb


def shapes(inputs: Inputs, folder: Path) -> Iterator[Line]:
    yield "Hard shape, beside 5,000 real rows", "Seconds", "Peak MB"
    for name, shape in hard_shapes(inputs.rows):
        run = split(write_rows(iter(shape), len(shape), folder / "in.parquet"), folder)
        yield name, run.seconds, run.peak_mb


def stability(inputs: Inputs, _: Path) -> Iterator[Line]:
    """How many old rows change their split when 1% more are added."""
    yield "Rows", "Moved", "Moved with --keep"
    for count in (2_000, 20_000):
        records = [{"text": text, "label": label} for text, label in inputs.rows[: count + count // 100]]
        before = dokima.split(records[:count])
        results = dokima.split(records), dokima.split(records, keep=before.table)
        moved = (sum(map(str.__ne__, before.splits, after.splits)) for after in results)
        yield f"{count:,}", *map(str, moved)


def main() -> None:
    parts = {part.__name__: part for part in (peers, minhash, scale, shapes, stability)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--mirror", type=Path, help="a folder that holds the full blueprint's sources")
    parser.add_argument("--inputs", type=Path, help="a folder in which to keep the inputs for later runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = Inputs(arguments.inputs or folder, arguments.mirror)
        characters = np.mean([len(text) for text, _ in inputs.rows])
        print(f"{len(inputs.rows):,} real rows of {characters:.0f} characters on average")
        for options in ([], ["--approximate"]):  # compiles the kernels, if this is their first use
            split(inputs.corpus(5000), folder, *options)
        for part in arguments.only:
            lines = parts[part](inputs, folder)
            print_table(next(lines), lines)


if __name__ == "__main__":
    main()
