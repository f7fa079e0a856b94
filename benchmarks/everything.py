"""Every page, API route, command and tool, found from the app and timed on three shops. It prints the worst.

Each shop is the tests' furnished store, with more data in it. All run in this process, so a command's time leaves out
the start that `commands` measures. A quick read gets a second go. A write works on what earlier writes left.
"""

import os
import re
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import typer
from fastapi.routing import iter_route_contexts
from furnished import Furnished
from shoppers import Local, lines, opened
from team import browser
from typer.testing import CliRunner

from benchmarks.gift_shop import scratch_app
from benchmarks.shapes import SHAPES
from benchmarks.timing import apart, peak_mb
from tminus.actions.clock import advance_clock
from tminus.actions.orders import draft_order
from tminus.assistant.catalogue import OWN_TOOLS
from tminus.assistant.tool import Call
from tminus.assistant.toolbox import call_tool
from tminus.cli.main import cli
from tminus.db import credentials
from tminus.storefront.calls import TOOLS as SHOP_TOOLS
from tminus.web.access import SESSION_COOKIE
from tminus.web.server import create_web

WORST = 25
_UNTIMED = re.compile(
    r"tminus (demo|serve|worker|mcp|doctor|sync|restore|ask|connect (?!list)|eval (run|push|pull))"
    r"|tminus outside (add|refresh)|POST (/api)?/(ask|setup/(platform|mail|model|calendar|chat)|outside/servers)"
)
"""These never end, or their time is another service's."""
_LAST = ("clock|end.sale|sale_end", "cancel|erase|remove|delete|revoke|disable|drop|close|init", "sign-out")
"""These writes go last, in this order, so that the others still have something to work on."""


@dataclass(frozen=True)
class Use:
    name: str
    writes: bool
    run: Callable[[], bool]
    """Whether it was carried out."""


def routes(store: Furnished) -> Iterator[Use]:
    web = create_web(store.app)
    described = web.openapi()

    def ask(method: str, path: str) -> bool:
        values = {name: store.values[store.key_for(path, name)] for name in re.findall(r"{(\w+)", path)}
        content = described["paths"].get(path, {}).get(method.lower(), {}).get("requestBody", {}).get("content", {})
        if method == "GET":
            given = {"params": {name: store.values[name] for name in ("start", "end")}}
        elif schema := content.get("application/json", {}).get("schema"):
            fields = described["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], {})
            given = {"json": {name: store.values.get(name, "1") for name in fields.get("required", ())}}
        else:
            given = {"data": {name: str(value) for name, value in store.values.items()}}
        return client.request(method, path.replace(":path}", "}").format(**values), **given).status_code < 400

    session = credentials.issue(store.app.db, "session", store.owner.who)
    cookie = {"cookie": f"{SESSION_COOKIE}={session}"}
    client = browser(store.app, base_url="http://localhost", headers=cookie, follow_redirects=False)
    for each in iter_route_contexts(web.routes):
        for method in (each.methods or set()) - {"HEAD"}:
            yield Use(f"{method} {each.path}", method != "GET", partial(ask, method, each.path))


def commands(store: Furnished) -> Iterator[Use]:
    typed = {
        "address": store.owner.email,
        "counts": "RUG=5",
        "customer": "ann@example.com",
        "event": store.event,
        "file": "shop.backup",
        "files": "prices.csv",
        "on": store.values["end"],
        "quantities": "RUG=5",
        "run": store.ids["run_id"],
        "to": "2027-12-05",
        "what": "products",
    }
    (store.folder / "prices.csv").write_text("sku,price\nRUG,101\n")
    os.environ |= {"TMINUS_HOME": str(store.folder), "TMINUS_DATABASE_URL": store.app.db.address()}

    def run(command: Any, words: list[str]) -> bool:
        known = store.values | typed | {"ids": store.values["proposal_id"]}
        for each in (each for each in command.params if each.required):
            words = [*words, *each.opts[: each.param_type_name == "option"], str(known.get(each.name, "1"))]
        with chdir(store.folder):
            return CliRunner().invoke(cli, words).exit_code == 0

    def under(command: Any, names: list[str]) -> Iterator[Use]:
        for name, each in getattr(command, "commands", {}).items():
            yield from under(each, [*names, name])
        if not hasattr(command, "commands"):
            yield Use(" ".join(["tminus", *names]), True, partial(run, command, names))

    yield from under(typer.main.get_command(cli), [])


def tools(store: Furnished) -> Iterator[Use]:
    def call(name: str, arguments: dict[str, object]) -> bool:
        return "error" not in call_tool(OWN_TOOLS, Call(store.app, store.id, "benchmark"), name, arguments)

    for name, tool in OWN_TOOLS.items():
        arguments = {each: store.values[store.key_for(name, each)] for each in tool.schema.get("required", ())}
        yield Use(f"tool {name}", tool.proposes, partial(call, name, arguments))
    year = {"start": "2026-11-01", "end": "2027-10-31"}
    for group in OWN_TOOLS["summarize_sales"].schema["properties"]["group_by"]["enum"]:
        yield Use(
            f"tool summarize_sales by {group}", False, partial(call, "summarize_sales", year | {"group_by": group})
        )


def shoppers_tools(store: Furnished) -> Iterator[Use]:
    agent = Local(opened(store, calls_per_minute=100_000))
    catalog = {"search_catalog": {"query": "mug"}, "lookup_catalog": {"ids": ["TEA"]}, "get_product": {"id": "TEA"}}
    known = {"id": "TEA", "query": "mug", "quantity": 1, "items": [{"id": "TEA"}]}
    known |= dict.fromkeys(("cart", "checkout"), lines(TEA=1))

    def call(name: str, arguments: dict[str, object]) -> bool:
        return "next_step" not in agent.call(name, arguments)

    for name, tool in SHOP_TOOLS.items():
        arguments = {each: known.get(each, catalog.get(name, "1")) for each in tool.schema.get("required", ())}
        yield Use(f"shopper's tool {name}", tool.writes, partial(call, name, arguments))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began, result = time.perf_counter(), work()
    return time.perf_counter() - began, result


class Timed(Furnished):
    """The season that furnishes it has the largest proposals, so its steps and approvals are timed too."""

    def approve_until(self, until: str, stop_at: None = None) -> None:
        self.took = {}
        while self.inbox() or str(self.now.date()) < until:
            waiting = self.inbox()
            seconds, _ = timed(lambda: self.approve(waiting[0].id) if waiting else self.advance(until))  # noqa: B023
            name = f"approve a {waiting[0].kind}" if waiting else f"run the clock to {self.now:%d %b}"
            self.took[name] = max(self.took.get(name, (0, True)), (seconds, True))

    def advance(self, until: str) -> None:
        advance_clock(self.app, self.who, until)


def walk(shape: str) -> dict[str, tuple[float, bool]]:
    """By use, its seconds and whether it was carried out."""
    with scratch_app() as app:
        store = Timed.stocked(app, app.config.folder)
        SHAPES[shape](store)
        took = store.furnish().took
        uses = [*shoppers_tools(store), *tools(store), *routes(store), *commands(store)]
        # The furnished store's services have made-up addresses.
        with patch.object(socket, "getaddrinfo", side_effect=socket.gaierror(socket.EAI_NONAME, "offline")):
            for use in sorted(
                uses, key=lambda use: (use.writes, [bool(re.search(each, use.name)) for each in _LAST[::-1]])
            ):
                if re.search("approve|reject|edit", use.name):
                    store.values["proposal_id"] = draft_order(app, store.who, {"RUG": "5"}).id
                if not _UNTIMED.match(use.name):
                    took[use.name] = timed(use.run)
                    if not use.writes and took[use.name][0] < 2:
                        took[use.name] = min(took[use.name], timed(use.run))
    done = sum(carried_out for _, carried_out in took.values())
    untimed = sum(use.name not in took for use in uses)
    print(
        f"{shape}: {done} carried out, {len(took) - done} refused, {untimed} not timed; {peak_mb():.0f} MB", flush=True
    )
    return took


def main() -> None:
    shops = {shape: apart(walk, shape) for shape in SHAPES}
    slowest = {
        name: max(took.get(name, (0,))[0] for took in shops.values()) for took in shops.values() for name in took
    }
    print(f"{'In ms; * was refused':<52}", *(f"{shape:>10}" for shape in shops))
    for name in sorted(slowest, key=slowest.get, reverse=True)[: None if "--all" in sys.argv else WORST]:
        cells = (took.get(name, (float("nan"), True)) for took in shops.values())
        print(f"{name:<52}", *(f"{seconds * 1000:>9.0f}{' ' if done else '*'}" for seconds, done in cells))


if __name__ == "__main__":
    main()
