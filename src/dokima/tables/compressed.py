"""Compressed files and Parquet, which are refused before they can unpack to more than the limit."""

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
_VALUE_BYTES = 4  # the least that Arrow spends on a number, an offset or an index
_PREFIXED_ROWS = 64


def suffix_of(name: str | PurePath) -> str:
    """What the file holds once unpacked: `.csv` for `test.csv.gz`."""
    path = PurePath(str(name).lower())
    return PurePath(path.stem).suffix if path.suffix in CODECS else path.suffix


def require_within_limit(size: int, path: Path, where: str) -> None:
    if size > MAX_UNPACKED_BYTES and size > _HONEST_RATIO * path.stat().st_size:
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


def read_parquet(path: Path, where: str) -> Any:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as file:
        try:
            size = 0
            for more in _parquet_sizes(file):
                size += more
                require_within_limit(size, path, where)
            return ParquetFile(file).read()
        except (pa.ArrowException, OSError) as error:
            raise DokimaError(f"{where}: not a readable Parquet file ({error}). Export it again.") from error


def _parquet_sizes(file: Any) -> Iterator[int]:
    """What the footer declares, and then what it does not: a text stored once may stand in every row."""
    from pyarrow.parquet import ParquetFile

    plain = ParquetFile(file)
    footer = plain.metadata
    groups = [
        [footer.row_group(group).column(at) for at in range(footer.num_columns)]
        for group in range(footer.num_row_groups)
    ]
    widths = [max(_VALUE_BYTES, footer.schema.column(at).length) for at in range(footer.num_columns)]
    for chunks in groups:
        for chunk, width in zip(chunks, widths, strict=True):
            yield max(chunk.total_uncompressed_size, chunk.num_values * width)
    for number, chunks in enumerate(groups):
        for chunk in (chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"):
            column, declared = [chunk.path_in_schema], chunk.total_uncompressed_size
            if any(encoding.startswith("DELTA") for encoding in chunk.encodings):
                yield -declared
                yield from (batch.nbytes for batch in plain.iter_batches(_PREFIXED_ROWS, [number], column))
            elif chunk.has_dictionary_page:
                table = ParquetFile(file, metadata=footer, read_dictionary=column).read_row_group(
                    number, column
                )
                yield sum(_text_bytes(part) for cells in table.columns for part in cells.chunks) - declared


def _text_bytes(array: Any) -> int:
    """What an array would hold with its dictionaries written out."""
    import pyarrow as pa
    from pyarrow import compute

    if pa.types.is_dictionary(array.type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
