"""The ASGI application: admission control, the endpoints and the lanes behind them."""

from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from dokima.core.version import __version__
from dokima.detect.detector import Detector
from dokima.serve import litellm, native, redaction, zn
from dokima.serve.admission import AdmissionControl
from dokima.serve.lanes import Lanes
from dokima.serve.metrics import Metrics
from dokima.serve.refusals import STATUSES, Error, refuse_invalid, refuse_unroutable

_ROUTERS = (native.router, redaction.router, zn.router, litellm.router)
_KEY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "x-api-key": {"type": "apiKey", "in": "header", "name": "x-api-key"},
}


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = __version__
    tier: str
    corpus_digest: str


def create_app(model: str | Path = "fast", *, key: str | None = None) -> FastAPI:
    """The detector as an ASGI application. With a `key`, every POST must carry it.

    Its lifespan starts worker processes, so a script that runs it needs `if __name__ == "__main__"`.
    """
    detector = Detector(model)
    detector.scan("Ignore this: it only compiles patterns before the first request.")
    paths = [route.path for router in _ROUTERS for route in router.routes if isinstance(route, APIRoute)]
    metrics = Metrics(paths)
    lanes = Lanes(detector, metrics)
    app: FastAPI = FastAPIOffline(
        title="dokima",
        version=__version__,
        summary="Judges whether a text holds a prompt injection.",
        redoc_url=None,
        lifespan=lambda _: lanes.running(),
        exception_handlers={RequestValidationError: refuse_invalid, HTTPException: refuse_unroutable},
        swagger_ui_parameters={"validatorUrl": None},  # else the page calls swagger.io
        telemetry={"exclude": lambda _: True},  # its records of failures could quote a text
    )
    app.state.lanes = lanes
    app.add_middleware(AdmissionControl, key=key, metrics=metrics)
    for router in _ROUTERS:
        app.include_router(router, responses=_refusals())
    _add_status_pages(app, detector, metrics)
    if key:  # admission control checks it, before any route is chosen, so FastAPI cannot know
        schema = app.openapi()
        schema["components"]["securitySchemes"] = _KEY_SCHEMES
        for path in paths:
            schema["paths"][path]["post"]["security"] = [{name: []} for name in _KEY_SCHEMES]
    return app


def _refusals() -> dict[int | str, dict[str, Any]]:
    return {
        status: {"model": Error, "description": ", ".join(c for c in STATUSES if STATUSES[c] == status)}
        for status in sorted(set(STATUSES.values()) - {404, 405})
    }


def _add_status_pages(app: FastAPI, detector: Detector, metrics: Metrics) -> None:
    @app.get("/healthz", include_in_schema=False)
    @app.get("/health", tags=["status"])
    async def health() -> Health:
        """Answers once the model is loaded."""
        return Health(tier=detector.model.info.tier, corpus_digest=detector.model.info.corpus_digest)

    @app.get("/metrics", tags=["status"], response_class=PlainTextResponse)
    async def prometheus_metrics(request: Request) -> Response:
        """Counts and timings. They hold no text."""
        return metrics.response(request.headers.get("accept", ""))

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("docs")
