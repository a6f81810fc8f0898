"""Filling the cache: so many calls at a time, each retried, paid for, judged and recorded at once."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from dokima.core.progress import log, track
from dokima.corpus.translation.budget import Budget, Prices
from dokima.corpus.translation.cache import CacheEntry, Key
from dokima.corpus.translation.calls import Backend, CallFailed, Reply, Request
from dokima.corpus.translation.replies import check_reply

ATTEMPTS = 6
BACK_OFF = wait_random_exponential(multiplier=1, min=0.5, max=30)
# After so many texts in a row have failed, the fault lies with the server and not with a text.
_MOST_FAILURES_IN_A_ROW = 4


class Filler:
    def __init__(
        self, backend: Backend, prices: Prices, cap: float, record: Callable[[CacheEntry], None]
    ) -> None:
        self.budget = Budget(cap)
        self.translated = self.failed = 0
        self.stopped: str | None = None
        self._backend, self._prices, self._record = backend, prices, record
        self._failures_in_a_row = 0
        self._stop, self._lock = threading.Event(), threading.Lock()

    def run(self, requests: Mapping[Key, Request], concurrency: int) -> None:
        # Shortest first: texts too long for the model then cannot stand in the way of the others.
        keys = sorted(requests, key=lambda key: (len(requests[key].text), key))
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                list(track(pool.map(lambda key: self._fill(key, requests[key]), keys), "Texts", len(keys)))
            finally:
                # On Ctrl-C too, the calls under way are paid for, so they end and are recorded.
                self._stop.set()

    def _attempt(self, request: Request) -> Reply | None:
        """None if the run is over."""
        most = cost = self._prices.of(request.most)
        if self._stop.is_set():
            return None
        if not self.budget.reserve(most):
            self.stopped = "The next call could pass --max-cost."
            self._stop.set()
            return None
        try:
            if self._stop.is_set():  # while this call waited for room
                cost = 0
                return None
            reply = self._backend.ask(request)
            cost = self._prices.of(reply.used or request.most)
            return reply
        except CallFailed as failure:
            cost = most if failure.may_be_billed else 0
            raise
        finally:
            self.budget.settle(most, cost)

    def _fill(self, key: Key, request: Request) -> None:
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, CallFailed) and error.may_pass),
            stop=stop_after_attempt(ATTEMPTS),
            wait=BACK_OFF,
            sleep=self._pause,
            before_sleep=self._announce,
            reraise=True,
        )
        try:
            if reply := retrying(self._attempt, request):
                self._keep(key, request, reply)
        except CallFailed as failure:
            self._note(failure)
        except BaseException:  # a full disk, say: pay for nothing more that cannot be kept
            self._stop.set()
            raise

    def _announce(self, state: RetryCallState) -> None:
        if state.attempt_number == 3 and state.outcome:  # once a text, and not for a passing hiccup
            log.info("Still trying: %s", state.outcome.exception())

    def _pause(self, seconds: float) -> None:
        self._stop.wait(seconds)

    def _keep(self, key: Key, request: Request, reply: Reply) -> None:
        with self._lock:
            translation, rejected = check_reply(request, reply)
            self._record(
                CacheEntry(**key._asdict(), via=self._backend.via, translation=translation, rejected=rejected)
            )
            self.translated += rejected is None
            self._failures_in_a_row = 0

    def _note(self, failure: CallFailed) -> None:
        with self._lock:
            self.failed += 1
            self._failures_in_a_row += 1
            self.stopped = f"Calls that failed: {self.failed:,}. The last: {failure}"
            if failure.hopeless or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                self._stop.set()
