"""A release on disk: written whole or not at all, and never over anything else unasked."""

import errno
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dokima.core.errors import DokimaError
from dokima.core.files import cache_folder, file_sha256, is_vacant
from dokima.core.locks import alone_in
from dokima.core.rows import SPLITS, Row
from dokima.corpus.store import owner_only
from dokima.release.manifest import MANIFEST, Manifest, read_manifest
from dokima.release.parquet import corpus_digest, read_split, write_rows


def hashes(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    return {path.relative_to(folder).as_posix(): file_sha256(path) for path in paths}


def differences(folder: Path, manifest: Manifest) -> dict[str, str]:
    """What is wrong with each file that is not as the manifest lists it."""
    found = hashes(folder)
    faults = {name: "is not in the manifest" for name in found if name not in manifest.files}
    for name, sha256 in manifest.files.items():
        if found.get(name) != sha256:
            faults[name] = "has changed" if name in found else "is missing"
    return faults


def data_path(folder: Path, split: str) -> Path:
    return folder / "data" / f"{split}.parquet"


def read_data(folder: Path) -> list[Row]:
    rows = (row for split in SPLITS for row in read_split(data_path(folder, split), split))
    return sorted(rows, key=lambda row: row.id)


def occupant(out: Path) -> Manifest | None:
    """The untouched work of an earlier build, None for an empty place, and an error for anything else."""
    if is_vacant(out):
        return None
    if (out / MANIFEST).is_file() and not differences(out, manifest := read_manifest(out)):
        return manifest
    raise DokimaError(f"{out} holds files that no build wrote, so it is left alone. Choose another --out.")


@contextmanager
def claimed(out: Path) -> Iterator[Path]:
    """A scratch folder beside `out`, for this build alone. What a killed build left is cleared."""
    # A finished release is renamed into place, which would fail or leave the shell in a deleted folder.
    if out.is_mount() or Path.cwd().is_relative_to(out):
        raise DokimaError(f"{out} is in use as a mount or the working folder. Give --out a new folder in it.")
    scratch, retired = (out.with_name(f".{out.name}.{word}") for word in ("partial", "replaced"))
    with alone_in(out, "Another build is writing"):
        if retired.exists() and not out.exists():
            retired.rename(out)
        for leftover in (scratch, retired):
            shutil.rmtree(leftover, ignore_errors=True)
        scratch.mkdir(parents=True)
        try:
            yield scratch
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise DokimaError(
                f"No room to write ({os.strerror(error.errno)}), so {out} is as it was.\n"
                f"Free space there and in {cache_folder()}, and build again."
            ) from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def settle(scratch: Path, out: Path, replace: bool) -> Path:
    """Move the finished folder into place, and say where that is."""
    new, old = read_manifest(scratch), occupant(out)
    if old == new:
        return out
    if old and old.status == "published":
        if new.status == "stopped":  # evidence of a failure never takes the place of data
            return settle(scratch, out.with_name(f"{out.name}.stopped"), replace=False)
        if not replace:
            raise DokimaError(f"{out} holds a different release. Choose another --out, or pass --replace.")
    retired = out.with_name(f".{out.name}.replaced")
    if out.exists():
        out.rename(retired)
    scratch.rename(out)
    shutil.rmtree(retired, ignore_errors=True)
    return out


def keep_withheld(out: Path, rows: Sequence[Row]) -> Path | None:
    """Beside the release, under a name that follows the content, so that no earlier file is lost."""
    if not rows:
        return None
    folder = out.with_name(f"{out.name}.withheld")
    with owner_only(path := folder / f"train-{corpus_digest(rows)[:12]}.parquet") as scratch:
        write_rows(scratch, sorted(rows, key=lambda row: row.id))
    return path
