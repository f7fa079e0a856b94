"""The textbook pattern behind the same API: read, `interrupt()`, write, on a plain `PostgresSaver`.

It is given every fair chance: it shares our platform connectors, refuses a decision on a closed proposal, works out
overlapping prices, lets one worker at a time fire a timer, and takes up a thread again whose process has died.
Without faults it passes. It is here to show that the harness can fail.
"""

import smtplib
import time
import traceback
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, TypedDict

import uvicorn
from fastapi import Body, FastAPI, Header, HTTPException
from fastapi.responses import PlainTextResponse
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from psycopg.types.json import Jsonb

from faults.outside import REGULAR
from tminus.app import App, open_app
from tminus.config import read_config
from tminus.connectors.network import Network
from tminus.connectors.platforms.known import PLATFORMS
from tminus.connectors.platforms.platform import Write
from tminus.domain.reconcile import Label

_KINDS = ("purchase_order", "price_change", "campaign")
_GIVEN_UP_FOR_DEAD = timedelta(seconds=10)
_TABLES = """CREATE TABLE IF NOT EXISTS textbook_stores (id serial, name text, details jsonb);
             CREATE TABLE IF NOT EXISTS textbook_threads (id text PRIMARY KEY, store text, done boolean);
             CREATE TABLE IF NOT EXISTS textbook_sales (store text, proposal jsonb)"""


class State(TypedDict):
    store: dict
    event: dict
    asked: list


@dataclass
class Textbook:
    app: App

    def sql(self, text, *given):
        with self.app.db.connection() as conn:
            cursor = conn.execute(text, given or None)
            return [row[0] for row in cursor] if cursor.description else None

    def send(self, addresses, text):
        url = self.app.config.smtp_url
        with smtplib.SMTP(url.host, url.port) as smtp:
            for address in addresses:
                smtp.sendmail("hello@shop.example", address, f"Subject: News\r\n\r\n{text}\r\n")

    def draft(self, state):
        event, asked = state["event"], state["asked"]
        kind = _KINDS[len({each["kind"] for each in asked})]
        cut = {sku: str(price * (100 - event["discount"]) / 100) for sku, price in REGULAR.items()}
        lines = {
            "purchase_order": [{"sku": min(state["store"]["suppliers"]), "quantity": 10 + int(event["name"][-3:])}],
            "price_change": [{"sku": sku, "after": after} for sku, after in cut.items()],
        }
        shown = {"id": f"{event['id']}.{len(asked)}", "kind": kind, "title": kind, "event": event["name"]}
        more = {"status": "open", "replaces": None, "history": [], "terms": event, "lines": lines.get(kind, [])}
        return {"asked": [*asked, shown | more]}

    def decide(self, state):
        *earlier, shown = state["asked"]
        store, status = state["store"], interrupt(shown["terms"]["starts_at"])
        if status == "approved" and shown["kind"] == "purchase_order":
            (line,) = shown["lines"]
            self.send([store["suppliers"][line["sku"]]], f"{line['quantity']} x {line['sku']}")
            self.app.storage.put(f"{store['id']}/{shown['id']}.pdf", b"An order")
        if status == "approved" and shown["kind"] == "price_change":
            self.sql("INSERT INTO textbook_sales VALUES (%s, %s)", store["name"], Jsonb(shown))
        asked = [*earlier, shown | {"status": status}]
        if status == "replaced":
            again = shown | {"id": f"{state['event']['id']}.{len(asked)}", "replaces": shown["id"]}
            return Command(goto="decide", update={"asked": [*asked, again]})
        return Command(goto="begin" if shown["kind"] == _KINDS[-1] else "draft", update={"asked": asked})

    def begin(self, state):
        interrupt(state["event"]["starts_at"])
        self.set_prices(state["store"])
        if state["asked"][-1]["status"] == "approved":
            self.send(state["store"]["subscribers"], state["event"]["name"])

    def finish(self, state):
        interrupt(state["event"]["ends_at"])
        self.set_prices(state["store"])
        self.sql("UPDATE textbook_threads SET done = true WHERE id = %s", state["event"]["id"])

    def set_prices(self, store):
        due, now = dict(REGULAR), self.app.db.clock().isoformat()
        for sale in self.sql("SELECT proposal FROM textbook_sales WHERE store = %s", store["name"]):
            for line in sale["lines"] if sale["terms"]["starts_at"] <= now < sale["terms"]["ends_at"] else ():
                due[line["sku"]] = min(due[line["sku"]], Decimal(line["after"]))
        with closing(PLATFORMS[store["platform"]](store["values"], Network("127.0.0.1"))) as shop:
            list(shop.write_prices([Write(each.id, each.label, Label(due[each.sku])) for each in shop.variants(None)]))

    def __post_init__(self):
        graph = StateGraph(State)
        for node in (self.draft, self.decide, self.begin, self.finish):
            graph.add_node(node.__name__, node)
        for edge in ((START, "draft"), ("draft", "decide"), ("begin", "finish"), ("finish", END)):
            graph.add_edge(*edge)
        self._graph = graph.compile()

    def call(self, method, thread, *given):
        with self.app.db.connection() as conn:
            graph = self._graph.copy({"checkpointer": PostgresSaver(conn)})
            return getattr(graph, method)(*given, {"configurable": {"thread_id": thread}})

    def threads(self, store=None):
        return self.sql("SELECT id FROM textbook_threads WHERE NOT done AND store = coalesce(%s, store)", store)

    def is_due(self, snapshot):
        return bool(snapshot.next or snapshot.interrupts) and all(
            each.value <= self.app.db.clock().isoformat() for each in snapshot.interrupts
        )

    def fire_timers(self):
        for thread in self.threads():
            with self.app.db.connection() as conn, conn.transaction():
                if not conn.execute("SELECT pg_try_advisory_xact_lock(hashtext(%s))", [thread]).fetchone()[0]:
                    continue
                if not self.is_due(snapshot := self.call("get_state", thread)):
                    continue
                if snapshot.interrupts:
                    self.call("invoke", thread, Command(resume="expired"))
                elif datetime.now(UTC) - datetime.fromisoformat(snapshot.created_at) > _GIVEN_UP_FOR_DEAD:
                    self.call("invoke", thread, None)


def _web(book):
    web, Token = FastAPI(), Annotated[str, Header()]

    @web.post("/api/events")
    def add_event(authorization: Token, given: Annotated[dict, Body()]):
        (store,) = book.sql(
            "SELECT details || jsonb_build_object('id', id) FROM textbook_stores WHERE name = %s", authorization[7:]
        )
        starts, last = (datetime.fromisoformat(f"{given[each]}T00:00Z") for each in ("start", "end"))
        times = {"starts_at": starts, "send_at": starts, "ends_at": last + timedelta(1)}
        event = given | {"id": f"{store['name']}-{given['start']}"} | {k: at.isoformat() for k, at in times.items()}
        if not book.call("get_state", event["id"]).values:
            book.sql(
                "INSERT INTO textbook_threads VALUES (%s, %s, false) ON CONFLICT DO NOTHING", event["id"], store["name"]
            )
            book.call("invoke", event["id"], {"store": store, "event": event, "asked": []})

    def asked(thread):
        return book.call("get_state", thread).values.get("asked", [])

    @web.get("/api/inbox")
    def inbox(authorization: Token):
        every = (each for thread in book.threads(authorization[7:]) for each in asked(thread))
        return [each for each in every if each["status"] == "open"]

    @web.get("/api/proposals/{thread}.{place}")
    def show(thread: str, place: int):
        return asked(thread)[place]

    @web.post("/api/proposals/{thread}.{place}/{verdict}")
    def decide(thread: str, place: int, verdict: str):
        if show(thread, place)["status"] != "open":
            raise HTTPException(409, "It is decided already.")
        status = {"approve": "approved", "reject": "rejected", "edit": "replaced"}[verdict]
        book.call("invoke", thread, Command(resume=status))

    web.get("/api/orders")(lambda limit: [])
    web.get("/api/status")(lambda: {"failing": []})
    web.get("/api/export/mail")(lambda: PlainTextResponse(""))
    return web


def program(clock, listening):
    with open_app(read_config(), clock) as app:
        book = Textbook(app)
        if listening:
            return uvicorn.Server(uvicorn.Config(_web(book), log_level="error", lifespan="off")).run([listening])
        while True:
            try:
                book.fire_timers()
            except Exception:
                traceback.print_exc()
            time.sleep(0.5)


def set_up(app, merchant, texter):
    book, shop = Textbook(app), merchant.shop
    details = {"name": merchant.name, "platform": shop.platform, "values": shop.values}
    details |= {"suppliers": merchant.suppliers, "subscribers": merchant.subscribers}
    book.sql(_TABLES)
    sql = "INSERT INTO textbook_stores (name, details) VALUES (%s, %s) RETURNING id"
    (merchant.store_id,) = book.sql(sql, merchant.name, Jsonb(details))
    return merchant.name


def is_idle(app):
    book = Textbook(app)
    return not any(book.is_due(book.call("get_state", thread)) for thread in book.threads())


def stranded(app):
    return [f"thread {thread} never ended" for thread in Textbook(app).threads()]
