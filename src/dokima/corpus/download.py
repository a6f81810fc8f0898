"""Getting one remote file, or the list of a repository's files."""

import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_UNPACKED_BYTES
from dokima.core.progress import log, track
from dokima.core.sources import Source
from dokima.corpus import github
from dokima.corpus.fetch import fetch, wait_asked


def _save(target: Path, chunks: Iterator[bytes]) -> None:
    with target.open("wb") as file:
        for chunk in track(chunks, "Downloaded, in pieces of 64 KiB"):
            file.write(chunk)
            if file.tell() > MAX_UNPACKED_BYTES:
                raise DokimaError("A download is past the limit of 1 GiB. Use it as a local `path`.")


def _unreachable(source: Source, name: str, error: Exception) -> DokimaError:
    cause = f"status {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else error
    remedy = "Check the address and the network"
    if (wait := wait_asked(error)) is not None:
        token = ", set GITHUB_TOKEN for a higher limit" if source.github else ""
        remedy = f"The server limits requests. Try again in {max(math.ceil(wait / 60), 1)} min{token}"
    return DokimaError(
        f"Source {source.name}: cannot get {name} ({cause}).\n"
        f"{remedy}, or pass --mirror with a folder that holds the file.\n"
        "What was downloaded is cached, so a rerun resumes."
    )


def _download_wheel(source: Source, sha256: str | None, target: Path) -> None:
    # pip brings the user's own index and proxy settings. Only wheels: it runs an sdist's code to fetch it.
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        wanted = Path(folder, "wanted.txt")
        wanted.write_text(f"{source.wheel} --hash=sha256:{sha256}" if sha256 else f"{source.wheel}")
        options = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--no-input", "--quiet"]
        command = [sys.executable, "-m", "pip", "--disable-pip-version-check", "download", *options]
        done = subprocess.run(
            [*command, "-r", wanted, "-d", folder], capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            said = " ".join(done.stderr[max(done.stderr.find("ERROR"), 0) :].split())
            raise _unreachable(source, str(source.wheel), RuntimeError(f"pip: {said}"))
        next(Path(folder).glob("*.whl")).replace(target)


def download(source: Source, name: str, sha256: str | None, target: Path) -> None:
    log.info("Downloading %s: %s", source.name, name)
    if source.wheel:
        _download_wheel(source, sha256, target)
        return
    url, headers = source.url or "", {}
    if source.huggingface:
        from huggingface_hub import get_token, hf_hub_url

        repository, revision = source.huggingface.split("@")
        url = hf_hub_url(repository, name, repo_type="dataset", revision=revision)
        headers = {"Authorization": f"Bearer {token}"} if (token := get_token()) else {}
    try:
        if source.github:
            github.get_file(source.github, name, partial(_save, target))
        else:
            fetch(url, headers, partial(_save, target))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _unreachable(source, name, error) from None


def remote_names(source: Source) -> list[str]:
    """The files that a remote place offers. A URL or a wheel is one file."""
    try:
        if source.github:
            listing = github.get_tree(source.github)
            if listing["truncated"]:
                raise DokimaError(f"Source {source.name}: GitHub cannot list so many files. Use `url`.")
            return [entry["path"] for entry in listing["tree"] if entry["type"] == "blob"]
    except (httpx.HTTPError, ValueError, KeyError) as error:
        raise _unreachable(source, "its list of files", error) from None
    if source.huggingface:
        from huggingface_hub import list_repo_files

        repository, revision = source.huggingface.split("@")
        try:
            return list_repo_files(repository, repo_type="dataset", revision=revision)
        except Exception as error:  # its HTTP library, and so its errors, change between versions
            raise _unreachable(source, "its list of files", error) from None
    return [source.wheel or Path(urlsplit(source.url or "").path).name or "download"]
