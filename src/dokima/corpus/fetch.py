"""HTTP for downloads: one pool of connections, retries, and waiting as long as a server asks."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import TypeVar

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception

from dokima.core.http import retry_after
from dokima.core.progress import log

T = TypeVar("T")

LONGEST_WAIT = 300  # seconds; a longer one is the user's to decide on
_UNSTATED_WAIT = 60  # what GitHub asks for when it names no time
_FAULT_ATTEMPTS, _THROTTLED_ATTEMPTS = 4, 8
_FIRST_BACKOFF = 0.5
_CHUNK_BYTES = 2**16


@cache
def _client() -> httpx.Client:
    # httpx drops the Authorization header when a redirect leaves the origin.
    return httpx.Client(follow_redirects=True, timeout=30)


def wait_asked(error: BaseException | None) -> float | None:
    """The seconds that a server asks for, if it answered that there have been too many requests."""
    if not isinstance(error, httpx.HTTPStatusError) or error.response.status_code not in (403, 429, 503):
        return None
    headers = error.response.headers
    if (seconds := retry_after(headers)) is not None:
        return seconds
    with suppress(KeyError, ValueError):
        if headers["x-ratelimit-remaining"] == "0":
            return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return _UNSTATED_WAIT if error.response.status_code == 429 else None


def _may_pass(error: BaseException) -> bool:
    if (wait := wait_asked(error)) is not None:
        return wait <= LONGEST_WAIT
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 408 or error.response.is_server_error
    return isinstance(error, httpx.TransportError)


def _asked(state: RetryCallState) -> float | None:
    return wait_asked(state.outcome.exception() if state.outcome else None)


def _wait(state: RetryCallState) -> float:
    return max(_asked(state) or 0, _FIRST_BACKOFF * 2.0 ** (state.attempt_number - 1))


def _has_tried_enough(state: RetryCallState) -> bool:
    return state.attempt_number >= (_FAULT_ATTEMPTS if _asked(state) is None else _THROTTLED_ATTEMPTS)


def _pause(seconds: float) -> None:
    if seconds > _FAULT_ATTEMPTS * _FIRST_BACKOFF:
        log.info("The server limits requests. Waiting %d s; if you stop here, a rerun resumes.", seconds)
    time.sleep(seconds)


def fetch(url: str, headers: Mapping[str, str], read: Callable[[Iterator[bytes]], T]) -> T:
    """Give the body to `read`, which starts afresh at each attempt and may stop early."""

    def attempt() -> T:
        with _client().stream("GET", url, headers=headers) as response:
            return read(response.raise_for_status().iter_bytes(_CHUNK_BYTES))

    retrying = Retrying(_pause, _has_tried_enough, _wait, retry_if_exception(_may_pass), reraise=True)
    return retrying(attempt)
