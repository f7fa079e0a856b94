"""Putting the web app together, and serving it beside a worker."""

import pkgutil
import socket
import sys
import webbrowser
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from types import ModuleType

import psycopg
import uvicorn
from fastapi import APIRouter, Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from tminus.app import App
from tminus.db import credentials, stores
from tminus.domain.refusal import Refusal
from tminus.logs import start_logging
from tminus.scheduler.worker import working
from tminus.storefront.line import Line
from tminus.web import api, errors, first_run, monitoring
from tminus.web.access import admit
from tminus.web.guard import Guard


def _router_of(package: ModuleType) -> APIRouter:
    """A module's `router` is served without being listed anywhere, and `admit` guards all that it holds."""
    modules = (import_module(f"{package.__name__}.{each.name}") for each in pkgutil.iter_modules(package.__path__))
    # As one, since trying a router costs a request far more than trying a route.
    whole = APIRouter()
    whole.routes += [route for module in modules if hasattr(module, "router") for route in module.router.routes]
    return whole


def create_web(app: App) -> FastAPI:
    web = FastAPI(
        title="T-Minus",
        version=version("tminus"),
        description=api.__doc__ or "",
        dependencies=[Depends(admit)],
        docs_url=None,
        redoc_url=None,
        max_body_size=4 * 2**20,
    )
    web.state.app, web.state.line = app, Line(app)
    for package in (api, import_module("tminus.web")):
        web.include_router(_router_of(package), include_in_schema=package is api)
    web.mount("/static", StaticFiles(packages=[("tminus.web", "static")]))
    for error in (
        Refusal,
        HTTPException,
        RequestValidationError,
        psycopg.DataError,
        psycopg.OperationalError,
        UnicodeError,
        Exception,
    ):
        web.add_exception_handler(error, errors.explain)
    web.add_middleware(Guard)
    web.add_middleware(monitoring.Timing)
    return web


def listen(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Refusal(f"Port {port} on {host} cannot be used: {error.strerror}. Choose another with --port.") from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def serve(
    app: App, listening: socket.socket, store_ids: Sequence[int], person: str, browser: bool, worker: bool = True
) -> None:
    app = replace(app, has_worker=True)
    host, port = listening.getsockname()[:2]
    here = str(app.config.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}").rstrip("/")
    web = create_web(app)
    config = uvicorn.Config(web, log_config=None, log_level="warning", timeout_graceful_shutdown=10, lifespan="off")
    names = stores.names(app.db)
    for store_id in store_ids:
        secret = credentials.issue(app.db, "link", credentials.Visitor(store_id, person))
        url = f"{here}/sign-in/{secret}"
        print(f"Sign in to {names[store_id]}: {url}", flush=True)
        if browser:
            webbrowser.open(url)
    if not (browser or stores.names(app.db, demo=False)):
        print(f"Set up your store: {here}/start/{first_run.first_run_secret(app)}", flush=True)
    print("A link works once; `tminus link` prints another. Press Ctrl+C to stop.", file=sys.stderr)
    start_logging(app.config)
    with working(app) if worker else nullcontext():
        uvicorn.Server(config).run([listening])
