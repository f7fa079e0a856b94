"""Every page, API route, command and tool, timed on three shops. It prints the worst.

Each shop is the tests' furnished store, with more data in it. All run in this process, so a command's time leaves out
the start that `commands` measures. A quick read gets a second go.
"""

import argparse
import re
import socket
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

from furnished import Furnished
from shoppers import opened

from benchmarks.fitting import fitting
from benchmarks.gift_shop import scratch_app
from benchmarks.shapes import SHAPES
from benchmarks.timing import apart, peak_mb
from benchmarks.uses import commands, routes, shoppers_tools, tools
from tminus.actions.clock import advance_clock

_UNTIMED = re.compile(
    r"tminus (demo|serve|worker|mcp|doctor|sync|restore|ask|upload|export|connect (?!list|remove))"
    r"|tminus (eval (run|push|pull|compare)|outside add)|.*refresh"
    r"|POST (/api)?/(ask|checks|outside|outside/servers|notifications/chat)$"
    r"|POST /setup/(?!disconnect|suppress)|.*(/upload|/webhooks|/start/|/demo/|/display/.*/live)"
    r"|(GET|DELETE) .*(/mcp|/evals/compare)$"
)
"""These never end, or their time is another service's, or they need a terminal, a platform, the demo or no store."""
_LAST = ("delete|erase", "clock", "rehearse", "init")
"""These go last, in this order, so that the others all meet the same store."""


class Timing(NamedTuple):
    seconds: float
    refusal: object = None


def timed(work: Callable[[], Any]) -> Timing:
    began, result = time.perf_counter(), work()
    return Timing(time.perf_counter() - began, result)


class Timed(Furnished):
    """The season that furnishes it has the largest proposals, so its steps and approvals are timed too."""

    def approve_until(self, until: str, stop_at: None = None) -> None:
        self.took: dict[str, Timing] = {}
        while (waiting := self.inbox()) or str(self.now.date()) < until:
            step = (
                partial(self.approve, waiting[0].id) if waiting else partial(advance_clock, self.app, self.who, until)
            )
            seconds = timed(step).seconds
            name = f"approve a {waiting[0].kind}" if waiting else f"run the clock to {self.now:%d %b}"
            self.took[name] = Timing(max(self.took.get(name, Timing(0)).seconds, seconds))


def walk(shape: str, only: str) -> dict[str, Timing]:
    with scratch_app() as app:
        store = Timed.stocked(app, app.config.folder)
        took = {"import the shop": timed(partial(SHAPES[shape], store))} | store.furnish().took
        opened(store, calls_per_minute=100_000)
        found = [*shoppers_tools(store), *tools(store), *routes(store), *commands(store)]
        uses = [use for use in found if re.search(only, use.name) and not _UNTIMED.match(use.name)]
        uses.sort(key=lambda use: (use.writes, [bool(re.search(each, use.name)) for each in _LAST[::-1]]))
        # The furnished store's services have made-up addresses.
        with patch.object(socket, "getaddrinfo", side_effect=socket.gaierror(socket.EAI_NONAME, "offline")):
            for use in uses:
                took[use.name] = first = timed(partial(use.run, fitting(store, use.name)))
                if first.refusal or first.seconds > 2:
                    print(f"{shape}, {use.name}: {first.seconds:.1f} s", first.refusal or "", flush=True)
                elif not use.writes:
                    took[use.name] = min(first, timed(partial(use.run, fitting(store, use.name))))
    refused, untimed = sum(bool(each.refusal) for each in took.values()), len(found) - len(uses)
    print(f"{shape}: {len(took) - refused} carried out, {refused} refused, {untimed} not timed; {peak_mb():.0f} MB")
    return took


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--shops", nargs="+", choices=SHAPES, default=SHAPES)
    options.add_argument("--only", default="", help="a pattern for the names of the uses")
    options.add_argument("--worst", type=int, default=40, help="how many to print")
    asked = options.parse_args()
    shops = {shape: apart(walk, shape, asked.only) for shape in asked.shops}
    rows = {name: [each.get(name) for each in shops.values()] for took in shops.values() for name in took}
    print(f"{'In ms; * was refused':<60}", *(f"{shape:>9} " for shape in shops))
    for name in sorted(rows, key=lambda name: -max(each.seconds for each in rows[name] if each))[: asked.worst]:
        cells = (f"{each.seconds * 1000:.0f}{'*' if each.refusal else ' '}" if each else "" for each in rows[name])
        print(f"{name:<60}", *(f"{cell:>10}" for cell in cells))


if __name__ == "__main__":
    main()
