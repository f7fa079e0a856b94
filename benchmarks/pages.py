"""Pages and API calls over HTTP, beside a FastAPI page with one indexed query. Then with ten times the proposals."""

import http.client
import multiprocessing
import socket
import statistics
import time

import uvicorn
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from psycopg_pool import ConnectionPool

from benchmarks.gift_shop import FILES, new_store, scratch_app
from benchmarks.timing import ROUNDS, verdict
from tminus.actions.clock import advance_clock
from tminus.actions.events import add_event
from tminus.app import open_app
from tminus.config import Config
from tminus.db import credentials, proposals
from tminus.web.server import create_web, listen

REQUESTS = 100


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
    connection, times = http.client.HTTPConnection("127.0.0.1", port), []
    for _ in range(REQUESTS):
        began = time.perf_counter()
        connection.request("GET", path, headers={"authorization": f"Bearer {token}"})
        response = connection.getresponse()
        assert response.read() and response.status == 200
        times.append(time.perf_counter() - began)
    return statistics.quantiles(times, n=20)[-1] * 1000


def main() -> None:
    with scratch_app() as app:
        who = new_store(app, "2011-11-15T09:00", FILES)
        token, sockets = credentials.issue(app.db, "token", who), [listen("127.0.0.1", 0) for _ in range(2)]
        spawn = multiprocessing.get_context("spawn")
        servers = [spawn.Process(target=serve, args=[app.config, each, each is sockets[0]]) for each in sockets]
        for server in servers:
            server.start()
        ours, floor = (each.getsockname()[1] for each in sockets)
        event = add_event(app, who, "Black Friday", "2011-11-25", "2011-11-28", "20", None).id
        advance_clock(app, who, "2011-11-19", stop=False)
        with app.db.read(who.store_id) as tx:
            longest = next(each.id for each in proposals.of_event(tx, event) if each.kind == "price_change")
        paths = ["/", f"/proposals/{longest}", f"/events/{event}", "/calendar", "/audit", "/api/inbox"]
        for first, last in ((0, 4), (4, 49)):
            for number in range(first, last):
                add_event(app, who, f"Sale {number}", "2011-11-30", "2011-12-01", "20", "bags")
            with app.db.read(who.store_id) as tx:
                print(f"With {len(proposals.inbox(tx))} proposals waiting:")
            for path in paths:
                rounds = [(p95(ours, path, token), p95(floor, "/", token)) for _ in range(ROUNDS)]
                mine, theirs = map(statistics.median, zip(*rounds, strict=True))
                verdict(
                    f"  {path}: p95 {mine:.1f} ms, floor {theirs:.1f} ms",
                    mine / theirs,
                    mine <= 5 * theirs,
                    "5 at most",
                )
        for server in servers:
            server.kill()


if __name__ == "__main__":
    main()
