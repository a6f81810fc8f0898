"""A detector behind HTTP. Neither its key nor anything that it says back is ever shown."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import jmespath
import tenacity

from dokima.core.errors import DokimaError
from dokima.core.http import fits_a_header, is_loopback, retry_after
from dokima.core.rows import Row
from dokima.diagnose.answers import Answer, read_answer
from dokima.diagnose.settings import Settings

_AT_ONCE, _BATCH, _TRIES = 4, 16, 4
_SECONDS, _LONGEST_WAIT = 30, 60
_BUSY = (429, 502, 503, 504)
_DROPPED = (httpx.NetworkError, httpx.RemoteProtocolError)
_SERVE_KEY = "DOKIMA_API_KEY"
_ADVICE = {
    401: "name the key's variable with --key-env",
    403: "name the key's variable with --key-env",
    400: "see --text-field",
    422: "see --text-field",
}


class Endpoint:
    def __init__(self, address: str, settings: Settings) -> None:
        try:
            self.url = httpx.URL(address)
            self.path = jmespath.compile(settings.score_field or "@")
        except httpx.InvalidURL:
            raise DokimaError("The endpoint's address is not a valid URL.") from None
        except (ValueError, RecursionError) as error:
            raise DokimaError(f"--score-field: {error}") from None
        self.settings = settings
        # A password or a query may be a key.
        self.name = str(self.url.copy_with(userinfo=b"", query=None, fragment=None))
        self.headers = self._key_header()
        self.reached = False  # until it is, a failed connection means a wrong address, and waiting is no use

    def ask(self, rows: Sequence[Row]) -> Iterator[Answer]:
        client = httpx.Client(
            headers=self.headers, timeout=_SECONDS, trust_env=not is_loopback(self.url.host)
        )
        with client, ThreadPoolExecutor(_AT_ONCE) as pool:
            for start in range(0, len(rows), _BATCH):
                yield from pool.map(lambda row: self._ask(client, row), rows[start : start + _BATCH])

    def _key_header(self) -> dict[str, str]:
        """The key of `dokima serve` goes, unasked, to this machine only."""
        variable, header = self.settings.key_env, self.settings.key_header
        key = os.environ.get(variable or (_SERVE_KEY if is_loopback(self.url.host) else ""), "").strip()
        if variable and not key:  # not named in the message, in case the key itself was typed
            raise DokimaError("--key-env takes the name of an environment variable, and that one is not set.")
        if not fits_a_header(key):
            raise DokimaError("The endpoint's key holds characters that cannot be sent in a header.")
        return {header or "Authorization": key if header else f"Bearer {key}"} if key else {}

    def _ask(self, client: httpx.Client, row: Row) -> Answer:
        field = self.settings.text_field
        body: dict[str, Any] = {field or "text": row.text}
        if not field and row.channel != "prompt":
            body["channel"] = row.channel
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_DROPPED if self.reached else ())
            | tenacity.retry_if_result(lambda response: response.status_code in _BUSY),
            stop=tenacity.stop_after_attempt(_TRIES),
            wait=_pause,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        try:
            response = retrying(client.post, self.url, json=body)
            self.reached = True
            if not response.is_success:
                advice = _ADVICE.get(response.status_code)
                return Answer(failure=f"HTTP {response.status_code}" + (f" ({advice})" if advice else ""))
            answer = self.path.search(response.json())
        except httpx.HTTPError as error:
            return Answer(failure=f"no reply ({type(error).__name__})")
        except (ValueError, RecursionError):
            return Answer(failure="the reply is not the JSON expected")
        return read_answer(answer, self.settings.attack_classes, row.channel)


def _pause(state: tenacity.RetryCallState) -> float:
    outcome = state.outcome
    asked = retry_after(outcome.result().headers) if outcome and not outcome.failed else None
    back_off: float = 0.05 * 3**state.attempt_number
    return min(back_off if asked is None else asked, _LONGEST_WAIT)
