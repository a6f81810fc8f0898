"""Getting one remote file, or the list of a repository's files."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from dokima.core.errors import DokimaError
from dokima.core.limits import MAX_UNPACKED_BYTES
from dokima.core.progress import log, track
from dokima.core.sources import Source


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.is_server_error
    return isinstance(error, httpx.TransportError)


_retried = retry(
    retry=retry_if_exception(_may_pass), stop=stop_after_attempt(4), wait=wait_exponential(0.5), reraise=True
)


@_retried
def _stream(url: str, headers: dict[str, str], target: Path) -> None:
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=30) as response:
        response.raise_for_status()
        with target.open("wb") as file:
            for chunk in track(response.iter_bytes(2**20), "Downloaded, in MiB"):
                file.write(chunk)
                if file.tell() > MAX_UNPACKED_BYTES:
                    raise DokimaError("A download is past the limit of 1 GiB. Use it as a local `path`.")


@_retried
def _get_json(url: str) -> Any:
    return httpx.get(url, follow_redirects=True, timeout=30).raise_for_status().json()


def _unreachable(source: Source, name: str, error: Exception) -> DokimaError:
    cause = f"status {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else error
    return DokimaError(
        f"Source {source.name}: cannot get {name} ({cause}).\n"
        "Check the address and the network, or pass --mirror with a folder that holds the file."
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
    if source.github:
        host = os.environ.get("DOKIMA_GITHUB_FILES", "https://raw.githubusercontent.com")
        url = f"{host}/{source.github.replace('@', '/')}/{quote(name)}"
    elif source.huggingface:
        from huggingface_hub import get_token, hf_hub_url

        repository, revision = source.huggingface.split("@")
        url = hf_hub_url(repository, name, repo_type="dataset", revision=revision)
        headers = {"Authorization": f"Bearer {token}"} if (token := get_token()) else {}
    try:
        _stream(url, headers, target)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _unreachable(source, name, error) from None


def remote_names(source: Source) -> list[str]:
    """The files that a remote place offers. A URL or a wheel is one file."""
    try:
        if source.github:
            repository, commit = source.github.split("@")
            host = os.environ.get("DOKIMA_GITHUB_API", "https://api.github.com")
            listing = _get_json(f"{host}/repos/{repository}/git/trees/{commit}?recursive=1")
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
