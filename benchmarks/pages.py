"""Pages and API calls over HTTP, beside a FastAPI page with one indexed query."""

import http.client
import multiprocessing
import socket
import statistics
import time

import uvicorn
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from psycopg_pool import ConnectionPool

from benchmarks.gift_shop import gift_store
from benchmarks.timing import ROUNDS, at_each_size, peak_mb, verdict
from tminus.actions.clock import advance_clock
from tminus.actions.decisions import decide
from tminus.actions.events import add_event
from tminus.actions.orders import draft_order
from tminus.app import open_app
from tminus.config import Config
from tminus.db import credentials, proposals
from tminus.web.render import PAGE
from tminus.web.server import create_web, listen

REQUESTS = 100
_COPIED = {"events": "true", "proposals": "t.status = 'open'"}
"""A larger shop has as many times more of these. They are copied, since each would take a forecast."""
PATHS = (
    *("/", "/proposals/{proposal}", "/events/{event}", "/calendar", "/products", "/suppliers", "/orders", "/mail"),
    *("/activity", "/audit", "/api/inbox", "/api/events", "/api/products", "/api/orders", "/api/audit"),
)


def serve(config: Config, listening: socket.socket, ours: bool) -> None:
    with open_app(config) as app, ConnectionPool(app.db.address(), kwargs={"autocommit": True}) as pool:
        floor = FastAPI()

        @floor.get("/")
        def page() -> HTMLResponse:
            with pool.connection() as conn:
                rows = conn.execute("SELECT id, name FROM events WHERE store_id = 1 ORDER BY id LIMIT 50").fetchall()
            return HTMLResponse("".join(f"<li>{row}" for row in rows))

        uvicorn.Server(uvicorn.Config(create_web(app) if ours else floor, log_level="error")).run([listening])


def p95(port: int, path: str, token: str) -> float:
    connection, times = http.client.HTTPConnection("127.0.0.1", port, timeout=60), []
    for _ in range(REQUESTS):
        began = time.perf_counter()
        connection.request("GET", path, headers={"authorization": f"Bearer {token}"})
        response = connection.getresponse()
        assert response.read() and response.status == 200
        times.append(time.perf_counter() - began)
    return statistics.quantiles(times, n=20)[-1] * 1000


def measure(size: int) -> dict[str, float]:
    """Returns multiples of the floor, which a machine's drift between the sizes does not move."""
    with gift_store(size) as (app, who):
        event = add_event(app, who, "Black Friday", "2011-11-25", "2011-11-28", "20", None).id
        advance_clock(app, who, "2011-11-11T12:00", stop=False)
        with app.db.read(who.store_id) as tx:
            orders = proposals.inbox(tx)
        for order in orders:
            decide(app, who, order.id, "approve")
        # The orders are placed, and the prices wait.
        advance_clock(app, who, "2011-11-16T12:00", stop=False)
        with app.db.read(who.store_id) as tx:
            longest = next(each.id for each in proposals.of_event(tx, event) if each.kind == "price_change")
        for number in range(4):
            add_event(app, who, f"Sale {number}", "2011-11-30", "2011-12-01", "20", "bags")
        for _ in range(PAGE + 1):
            decide(app, who, draft_order(app, who, {"10080": "48"}).id, "approve")
        with app.db.connection() as conn:
            for table, which in _COPIED.items():
                conn.execute(
                    f"""INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT copy.*
                        FROM {table} t, generate_series(2, %s) n, jsonb_populate_record(t, jsonb_build_object(
                            'id', id || n, 'event_id', (to_jsonb(t)->>'event_id') || n)) copy
                        WHERE {which}""",
                    [size],
                )
            # As autovacuum would within a minute.
            conn.execute("VACUUM ANALYZE")
        with app.db.read(who.store_id) as tx:
            print(f"With {len(proposals.inbox(tx))} proposals waiting:")
        token, sockets = credentials.issue(app.db, "token", who), [listen("127.0.0.1", 0) for _ in range(2)]
        spawn = multiprocessing.get_context("spawn")
        servers = [spawn.Process(target=serve, args=[app.config, each, each is sockets[0]]) for each in sockets]
        for server in servers:
            server.start()
        (ours, floor), multiples = (each.getsockname()[1] for each in sockets), {}
        try:
            for name in PATHS:
                path = name.format(proposal=longest, event=event)
                rounds = [(p95(ours, path, token), p95(floor, "/", token)) for _ in range(ROUNDS)]
                mine, theirs = map(statistics.median, zip(*rounds, strict=True))
                multiples[name] = mine / theirs
                verdict(
                    f"{name}: p95 {mine:.1f} ms, floor {theirs:.2f}", mine / theirs, mine <= 5 * theirs, "5 at most"
                )
            print(f"The server's peak memory: {peak_mb(servers[0].pid):.0f} MB")
        finally:
            for server in servers:
                server.kill()
                server.join()
    return multiples


if __name__ == "__main__":
    at_each_size(measure, most=1.5)
