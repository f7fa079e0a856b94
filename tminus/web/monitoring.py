"""For whoever watches the machine: liveness, readiness, metrics, and a log line for each request."""

import hmac
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tminus.db import health
from tminus.db.database import Database
from tminus.db.migrate import is_current
from tminus.domain.refusal import Refusal
from tminus.web.access import app_of, public

log = logging.getLogger(__name__)
router = APIRouter()

_SECONDS = Histogram("tminus_request_seconds", "Time to answer, in this process", ["route", "status"])
_POLLED = ("/live", "/healthz", "/readyz", "/metrics", "/static")


@router.get("/healthz")
@public
async def alive() -> Response:
    return PlainTextResponse("alive\n")


@router.get("/readyz")
@public
def ready(request: Request, worker: bool = False) -> Response:
    """With `worker`, for an uptime monitor: when none is alive, nothing here can send word of it."""
    with app_of(request).db.connection() as conn:
        try:
            is_current(conn)
        except Refusal as outdated:
            return PlainTextResponse(f"{outdated}\n", 503)
        if worker and not health.has_worker(conn):
            return PlainTextResponse("No worker is running.\n", 503)
    return PlainTextResponse("ready\n")


@router.get("/metrics")
@public
def metrics(request: Request) -> Response:
    """They span all stores, so they have the operator's token and no store's."""
    app = app_of(request)
    token, given = app.config.metrics_token, request.headers.get("authorization", "").encode()
    if token is None or not hmac.compare_digest(given, f"Bearer {token.get_secret_value()}".encode()):
        raise HTTPException(401, "Metrics need the bearer token in `TMINUS_METRICS_TOKEN`.")
    return Response(generate_latest(_Stores(app.db)) + generate_latest(), media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _Stores:
    """Read from the database, so that any web process speaks for all workers."""

    db: Database

    def collect(self) -> Iterator[Metric]:
        with self.db.connection() as conn:
            yield GaugeMetricFamily("tminus_worker_alive", "Whether any worker is alive", health.has_worker(conn))
        for name, count in health.totals(self.db).items():
            yield GaugeMetricFamily(f"tminus_{name}", name.replace("_", " ").capitalize(), count)
        backlogs = health.backlogs(self.db)
        for name, meaning in {
            "due": "Rows whose time has come",
            "oldest_seconds": "How long the oldest has been due",
            "failing": "Rows whose last attempt failed",
        }.items():
            gauge = GaugeMetricFamily(f"tminus_work_{name}", meaning, labels=["work"])
            for each in backlogs:
                gauge.add_metric([each.work], getattr(each, name))
            yield gauge


class Timing:
    """Names a request by its route, never by its path, which may hold a secret."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            seconds, route = time.perf_counter() - began, getattr(scope.get("route"), "path", "other")
            _SECONDS.labels(route, status).observe(seconds)
            if status >= 500 or not scope["path"].startswith(_POLLED):
                about = {"method": scope.get("method"), "route": route, "status": status, "ms": round(seconds * 1000)}
                log.info("request", extra=about)
