"""Compressed files, which are refused before they can unpack to more than the limit."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_UNPACKED_BYTES

CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}
# Real text packs by 3 to 10 times. A file that is large in itself is no trap, so it may unpack in proportion.
_HONEST_RATIO = 20
_BLOCK_BYTES = 2**20


def suffix_of(name: str | PurePath) -> str:
    """What the file holds once unpacked: `.csv` for `test.csv.gz`."""
    path = PurePath(str(name).lower())
    return PurePath(path.stem).suffix if path.suffix in CODECS else path.suffix


def allowed_bytes(path: Path) -> int:
    return max(MAX_UNPACKED_BYTES, _HONEST_RATIO * path.stat().st_size)


def require_within_limit(size: int, path: Path, where: str) -> None:
    if size > allowed_bytes(path):
        raise DokimaError(
            f"{where}: it unpacks to more than the limit of 1 GiB, and to over {_HONEST_RATIO} times its "
            "size. If that is meant, save it as plain CSV or JSON Lines, or in several files."
        )


@contextmanager
def unpacked(path: Path, where: str) -> Iterator[Path]:
    """The file itself, or a plain copy that only this user can read. `where` is the file's own name."""
    codec = CODECS.get(PurePath(where).suffix.lower())
    if codec is None:
        yield path
        return
    import pyarrow as pa

    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "plain")
        with (
            path.open("rb") as file,
            pa.CompressedInputStream(file, codec) as stream,
            plain.open("wb") as out,
        ):
            while block := _next_block(stream, codec, where):
                require_within_limit(out.tell() + len(block), path, where)
                out.write(block)
        yield plain


def _next_block(stream: Any, codec: str, where: str) -> Any:
    try:
        return stream.read(_BLOCK_BYTES)
    except OSError as error:
        raise DokimaError(f"{where}: not a whole {codec} file ({error}). Fetch or pack it again.") from error
