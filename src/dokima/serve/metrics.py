"""Prometheus metrics. No label takes a value that a caller chose."""

from collections.abc import Collection

from fastapi import Response
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.exposition import choose_encoder

from dokima.core.rows import CHANNELS

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, routes: Collection[str]) -> None:
        self._routes = routes
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("dokima_requests", "POST requests.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "dokima_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=registry
        )
        verdicts = Counter("dokima_verdicts", "Texts judged.", ["channel", "verdict"], registry=registry)
        # Made now, so that they read 0 and a rate over the first block is defined.
        self.verdicts = {(c, v): verdicts.labels(c, v) for c in CHANNELS for v in ("allow", "block")}
        self.remembered = Counter(
            "dokima_remembered", "Texts of chats that needed no new scan.", registry=registry
        )
        self.waiting = Gauge("dokima_waiting", "Requests waiting for a scan.", ["lane"], registry=registry)

    def count_request(self, path: str, status: int, seconds: float) -> None:
        route = path if path in self._routes else "other"
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def response(self, accept: str) -> Response:
        encode, media_type = choose_encoder(accept)
        return Response(encode(self._registry), media_type=media_type)
