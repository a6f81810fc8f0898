"""GitHub: one file, many files out of a commit's archive, and the list of a commit's files."""

import io
import json
import os
import tarfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import IO, Any, TypeVar
from urllib.parse import quote

import httpx

from dokima.core.http import fits_a_header
from dokima.core.limits import MAX_UNPACKED_BYTES
from dokima.core.progress import log
from dokima.corpus.fetch import fetch

T = TypeVar("T")

OWN_ADDRESSES = {
    "FILES": "https://raw.githubusercontent.com",
    "ARCHIVES": "https://codeload.github.com",
    "API": "https://api.github.com",
}
# An archive holds the whole repository, whose size is not known beforehand. So it is asked for only in
# place of many requests, and given up once it has cost this much for each request that it would save.
FEWEST_TOGETHER = 10
_BYTES_FOR_A_REQUEST = 2**19


def _token() -> str:
    return (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()


def _get(service: str, path: str, read: Callable[[Iterator[bytes]], T]) -> T:
    address = os.environ.get(f"DOKIMA_GITHUB_{service}", OWN_ADDRESSES[service]).rstrip("/")
    token = _token()
    if address == OWN_ADDRESSES[service] and token and fits_a_header(token):
        try:
            return fetch(f"{address}/{path}", {"Authorization": f"Bearer {token}"}, read)
        except httpx.HTTPStatusError as error:
            if error.response.status_code not in (401, 404):  # an expired token hides even public files
                raise
    return fetch(f"{address}/{path}", {}, read)


def get_file(place: str, name: str, read: Callable[[Iterator[bytes]], None]) -> None:
    _get("FILES", f"{place.replace('@', '/')}/{quote(name)}", read)


def get_tree(place: str) -> Any:
    repository, commit = place.split("@")
    return json.loads(_get("API", f"repos/{repository}/git/trees/{commit}?recursive=1", b"".join))


class _Body(io.RawIOBase):
    """A response as a file, which ends early once `allowance` bytes have been read."""

    def __init__(self, chunks: Iterator[bytes], allowance: int) -> None:
        self._chunks, self._allowance, self._rest = chunks, allowance, b""

    def read(self, size: int = -1) -> bytes:
        if not self._rest and self._allowance > 0:
            self._rest = next(self._chunks, b"")
            self._allowance -= len(self._rest)
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken


def get_together(place: str, names: Collection[str], keep: Callable[[str, IO[bytes]], None]) -> None:
    """Give `keep` as many of the files as one request brings cheaply. That may be none."""
    # Whoever names a stand-in for GitHub's files does not expect requests to GitHub.
    redirected = "DOKIMA_GITHUB_FILES" in os.environ and "DOKIMA_GITHUB_ARCHIVES" not in os.environ
    if len(names) < FEWEST_TOGETHER or redirected:
        return
    wanted = set(names)

    def read(chunks: Iterator[bytes]) -> None:
        with tarfile.open(fileobj=_Body(chunks, len(names) * _BYTES_FOR_A_REQUEST), mode="r|gz") as archive:
            for member in archive:
                name = member.name.partition("/")[2]  # all lies in one folder, REPOSITORY-COMMIT
                if member.size > MAX_UNPACKED_BYTES:
                    return
                if name in wanted and member.isfile() and (file := archive.extractfile(member)):
                    keep(name, file)
                    wanted.remove(name)
                if not wanted:
                    return

    repository, commit = place.split("@")
    log.info("Downloading %s files of %s together", f"{len(names):,}", repository)
    with suppress(httpx.HTTPError, httpx.InvalidURL, tarfile.TarError, zlib.error):
        _get("ARCHIVES", f"{repository}/tar.gz/{commit}", read)
