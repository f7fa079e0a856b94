"""A shopper's tools with up to 40,000 products and 50 shoppers at once, beside an empty tool on the same MCP server.

Each shopper calls again as soon as they are answered. The client is bare HTTP, since a heavier one would add the same
time to both sides and flatter the ratio.
"""

import asyncio
import csv
import json
import multiprocessing
import os
import random
import socket
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import uvicorn
from mcp import types

from benchmarks.gift_shop import FOLDER, new_store, scratch_app
from benchmarks.timing import ROUNDS, at_each_size, peak_mb, verdict
from tminus.actions import storefront
from tminus.app import open_app
from tminus.config import Config
from tminus.storefront.trip import new_key
from tminus.web.server import create_web, listen
from tminus.web.shop_remote import shop_server

PRODUCTS, SHOPPERS, CALLS_EACH = 4_000, 50, 6
FINISHES = ("Oak", "Ash", "Slate", "Coral", "Amber", "Indigo", "Moss", "Chalk", "Rust", "Plum", "Sand", "Teal")
Arguments = Callable[[random.Random], object]


def serve(config: Config, listening: socket.socket) -> None:
    handlers = shop_server().request_handlers
    ours = handlers[types.CallToolRequest]

    async def with_an_empty_tool(request: types.CallToolRequest) -> types.ServerResult:
        if request.params.name == "empty":
            return types.ServerResult(types.CallToolResult(content=[], structuredContent={}))
        return await ours(request)

    handlers[types.CallToolRequest] = with_an_empty_tool
    with open_app(config) as app:
        uvicorn.Server(uvicorn.Config(create_web(app), log_level="error", lifespan="off")).run([listening])


def write_catalogue(path: Path, products: int) -> list[str]:
    """The gift shop's products, each in several generated finishes. Returns their names."""
    with (FOLDER / "products.csv").open(newline="") as file:
        real = [row for row in csv.DictReader(file) if float(row["price"] or 0) >= 0.5 and " " in row["title"]]
    with path.open("w", newline="") as file:
        out = csv.writer(file)
        out.writerow(("sku", "title", "type", "price", "on_hand", "category", "description", "allergens"))
        for number in range(products):
            row, finish = real[number % len(real)], FINISHES[number // len(real)]
            name, about = row["title"].title(), f"{row['title'].capitalize()}, finished in {finish.lower()}."
            out.writerow((f"P{number}", f"{name}, {finish}", "product", row["price"], 500, row["tags"], about, "none"))
    return [row["title"].lower() for row in real]


def tools(names: list[str], products: int) -> dict[str, Arguments]:
    def sku(chance: random.Random) -> str:
        return f"P{chance.randrange(products)}"

    def query(chance: random.Random) -> str:
        """One or two words of a name. One query in five has a letter missing."""
        words = " ".join(chance.choice(names).split()[-chance.randint(1, 2) :])
        slip = chance.randrange(len(words)) if chance.random() < 0.2 else len(words)
        return words[:slip] + words[slip + 1 :]

    def lines(chance: random.Random) -> object:
        return {"line_items": [{"item": {"id": sku(chance)}, "quantity": 1} for _ in range(3)]}

    return {
        "empty": lambda _: {},
        # First, so that the others are called by shoppers who have a cart, whose every call is traced.
        "add_to_cart": lambda chance: {"id": sku(chance)},
        "search_catalog": lambda chance: {"catalog": {"query": query(chance)}},
        "get_product": lambda chance: {"catalog": {"id": sku(chance)}},
        "check_stock": lambda chance: {"id": sku(chance)},
        "get_cart": lambda _: {},
        "evaluate_shopping_plan": lambda chance: {"items": [{"id": sku(chance)} for _ in range(3)]},
        "update_cart": lambda chance: {"cart": lines(chance)},
        "request_checkout": lambda _: {},
        "reserve_item": lambda chance: {"id": sku(chance)},
        "create_checkout": lambda chance: {"checkout": lines(chance)},
    }


async def shop(port: int, path: str, cart: str, tool: str, calls: list[object]) -> list[float]:
    # A network address may hold only so much stock, so each shopper has their own.
    own = f"127.{'.'.join(str(int(cart[at : at + 2], 16) % 254 + 1) for at in (0, 2, 4))}"
    (reader, writer), times = await asyncio.open_connection("127.0.0.1", port, limit=2**20, local_addr=(own, 0)), []
    for arguments in calls:
        params = {"name": tool, "arguments": arguments}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        began = time.perf_counter()
        writer.write(
            f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\naccept: application/json, text/event-stream\r\n"
            f"content-type: application/json\r\nmcp-session-id: {cart}\r\n"
            f"content-length: {len(body)}\r\n\r\n{body}".encode()
        )
        answer = await reader.readuntil(b"\r\n0\r\n\r\n")
        times.append(time.perf_counter() - began)
        assert b"structuredContent" in answer and b'"next_step"' not in answer, answer
    writer.close()
    return times


async def crowd(port: int, path: str, carts: list[str], tool: str, arguments: Arguments, seed: int) -> float:
    chance = random.Random(seed)
    shoppers = [shop(port, path, cart, tool, [arguments(chance) for _ in range(CALLS_EACH)]) for cart in carts]
    return statistics.quantiles([each for times in await asyncio.gather(*shoppers) for each in times], n=20)[-1] * 1000


def cpu_of(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(size: int) -> dict[str, float]:
    with scratch_app() as app, tempfile.TemporaryDirectory() as folder:
        called = tools(write_catalogue(catalogue := Path(folder, "products.csv"), PRODUCTS * size), PRODUCTS * size)
        who, listening = new_store(app, files=[catalogue]), listen("127.0.0.1", 0)
        storefront.set_open(app, who, True)
        storefront.set_rules(app, who, {"calls_per_minute": "1000000", "hold_units": "10"})
        server = multiprocessing.get_context("spawn").Process(target=serve, args=[app.config, listening])
        server.start()
        port, path, rounds = listening.getsockname()[1], f"/shop/{who.store_id}/mcp", {name: [] for name in called}
        try:
            asyncio.run(shop(port, path, new_key(), "empty", [{}]))
            cpu, (first,) = cpu_of(server.pid), asyncio.run(shop(port, path, new_key(), "get_cart", [{}]))
            print(f"The first call reads the catalogue: {first:.1f} s, {cpu_of(server.pid) - cpu:.1f} s CPU")
            for seed in range(ROUNDS):
                carts = [new_key() for _ in range(SHOPPERS)]
                for name, arguments in called.items():
                    cpu, p95 = cpu_of(server.pid), asyncio.run(crowd(port, path, carts, name, arguments, seed))
                    rounds[name].append((p95, (cpu_of(server.pid) - cpu) * 1000 / (SHOPPERS * CALLS_EACH)))
            print(f"The server's peak memory: {peak_mb(server.pid):.0f} MB")
        finally:
            server.kill()
            server.join()
    figures = {name: [*map(statistics.median, zip(*each, strict=True))] for name, each in rounds.items()}
    floor, floor_cpu = figures.pop("empty")
    print(f"An empty tool: p95 {floor:.0f} ms, {floor_cpu:.2f} ms of the server's CPU a call")
    for name, (p95, cpu) in figures.items():
        verdict(f"{name}: p95 {p95:.0f} ms, {cpu:.2f} ms CPU", p95 / floor, p95 <= 2 * floor, "2 at most")
    return {name: p95 for name, (p95, _) in figures.items()}


if __name__ == "__main__":
    at_each_size(measure)
