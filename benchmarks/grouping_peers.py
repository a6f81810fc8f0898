"""`dokima split` as one would write it with another library: python grouping_peers.py PEER IN OUT.

All get the same normalising, shingles, threshold and 128 hashes. Pairs are joined on the library's word.
"""

import hashlib
import re
import sys
from collections.abc import Iterator

import pyarrow as pa
from pyarrow import parquet

from dokima.text.normalise import UNSPACED, normalise

_WIDE = f"[{''.join(f'{chr(script[0])}-{chr(script[-1])}' for script in UNSPACED)}]"
_HAS_WIDE = re.compile(_WIDE).search
Pairs = Iterator[tuple[int, int]]


def shingles(text: str) -> set[str]:
    text = normalise(text)
    if not _HAS_WIDE(text):
        return {text[at : at + 5] for at in range(len(text) - 4)} or {text}
    widths, found = [2 if _HAS_WIDE(letter) else 1 for letter in text], set()
    for at in range(len(text)):
        if length := next((n for n in (3, 4, 5) if sum(widths[at : at + n]) >= 5), 0):
            found.add(text[at : at + length])
    return found or {text}


def datasketch_pairs(texts: list[str]) -> Pairs:
    from datasketch import MinHash, MinHashLSH

    index = MinHashLSH(threshold=0.7, num_perm=128)
    encoded = ([shingle.encode() for shingle in shingles(text)] for text in texts)
    for row, minhash in enumerate(MinHash.generator(encoded, num_perm=128)):
        yield from ((row, other) for other in index.query(minhash))
        index.insert(row, minhash)


def rensa_pairs(texts: list[str]) -> Pairs:
    from rensa import RMinHash, RMinHashLSH

    minhashes = RMinHash.from_token_sets((list(shingles(text)) for text in texts), 128, 0)
    index = RMinHashLSH(threshold=0.7, num_perm=128, num_bands=16)
    index.insert_many(minhashes)
    for row, others in enumerate(index.query_all(minhashes)):
        yield from ((row, other) for other in others if other < row)


PEERS = {"datasketch": datasketch_pairs, "rensa": rensa_pairs, "no grouping": lambda texts: ()}


def main(peer: str, source: str, out: str) -> None:
    table = parquet.ParquetFile(source).read()
    parents = list(range(table.num_rows))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    for one, other in PEERS[peer](table["text"].to_pylist()):
        parents[root(one)] = root(other)
    tenths = (int(hashlib.sha1(b"%d" % root(row)).hexdigest(), 16) % 10 for row in range(table.num_rows))
    splits = pa.array({0: "val", 1: "test"}.get(tenth, "train") for tenth in tenths)
    parquet.write_table(table.append_column("split", splits), out)


if __name__ == "__main__":
    main(*sys.argv[1:])
