"""Writes the current format's database: a live store for each place at which a run can wait."""

import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from chatting import Chat
from langgraph.checkpoint.postgres import PostgresSaver
from mailbox_server import Mailbox
from model_server import ScriptedModel, call
from outside_server import KEY, OutsideServer
from shop import Clock, Shop

from releases import SECRET_KEY, save
from tminus.actions import connections, orders, outside_tools
from tminus.app import open_app
from tminus.config import Config
from tminus.db import runs
from tminus.db.migrate import revisions
from tminus.graphs.resume import compiled


class Killed(BaseException):
    pass


def killed_in(target):
    return patch(target, side_effect=Killed)


def before_the_chain_begins(shop):
    with suppress(Killed), killed_in("tminus.scheduler.due_work.resume"):
        shop.add_event()


def until(time):
    return lambda shop: (shop.add_event(), shop.approve_until(time))


def deciding(kind):
    return lambda shop: (shop.add_event(), shop.reach(kind))


def after_an_edit(shop):
    shop.add_event()
    shop.edit(shop.reach("price_change").id, RUG="85")


def asking_for_copy(shop):
    connections.connect_model(shop.app, shop.who, "scripted", MODEL.url, "key")
    shop.add_event()
    with suppress(Killed), killed_in("tminus.connectors.model.ask"):
        shop.reach("campaign")


def reading_a_note(shop):
    connections.connect_model(shop.app, shop.who, "scripted", MODEL.url, "key")
    shop.add_event()
    with suppress(Killed), killed_in("tminus.connectors.model.ask"):
        shop.reject(shop.reach("price_change").id, "Gentler, fifteen at the most")


def correcting(time):
    def scene(shop):
        until(time)(shop)
        shop.load("sku,cost\nTEA,9.50\n")
        shop.set(margin_floor=11)

    return scene


def halfway_through_the_mail(shop):
    until("2027-11-26T08:00")(shop)
    MAILBOX.answers["bob@example.com"] = "451 Try again later"
    shop.advance_to("2027-11-26T09:00")
    MAILBOX.answers.clear()


def restocking(decided):
    def scene(shop):
        shop.load("sku,on_hand\nMUG,20\n")
        shop.set(restock_weeks=1)
        shop.reach("purchase_order")
        if decided:
            shop.approve_until("2027-11-09")

    return scene


def in_a_conversation(shop):
    order = call("execute_tool", name="propose_purchase_order", arguments={"units": {"MUG": 24}})
    Chat(shop, MODEL).ask("Order two dozen mugs", [order], "It waits for you.")


def calling_outside(killed_at=None):
    def scene(shop):
        outside_tools.add_http_server(shop.app, shop.who, "post", OUTSIDE.url, KEY)
        used = outside_tools.use_tool(shop.app, shop.who, "post__text", {"to": "+4412", "body": "Hello"})
        if killed_at:
            with suppress(Killed), killed_in(f"tminus.scheduler.outside_calls.{killed_at}"):
                shop.approve(used.proposal_id)

    return scene


SCENES = {
    "before the chain begins": before_the_chain_begins,
    "before the orders": until("2027-11-06"),
    "deciding orders": deciding("purchase_order"),
    "before the prices": until("2027-11-13"),
    "deciding edited prices": after_an_edit,
    "reading a note": reading_a_note,
    "before the campaign": until("2027-11-17"),
    "asking for copy": asking_for_copy,
    "deciding the campaign": deciding("campaign"),
    "before the last check": until("2027-11-20"),
    "correcting before the sale": correcting("2027-11-20"),
    "halfway through the mail": halfway_through_the_mail,
    "correcting in the sale": correcting("2027-11-27"),
    "before the review": until("2027-12-01"),
    "between restocks": restocking(decided=True),
    "deciding a restock": restocking(decided=False),
    "deciding an order by hand": lambda shop: orders.draft_order(shop.app, shop.who, {"RUG": "50"}),
    "deciding an order in a conversation": in_a_conversation,
    "deciding an outside call": calling_outside(),
    "before an outside call": calling_outside(killed_at="_send"),
    "in an outside call": calling_outside(killed_at="_record"),
}


def describe(shop):
    with shop.write() as tx:
        nodes = [
            f"{graph}.{node}"
            for run, graph in tx.rows("SELECT id, graph FROM runs WHERE interrupt_id IS NOT NULL")
            for saved in [compiled(graph).copy({"checkpointer": PostgresSaver(tx.conn)})]
            for node in saved.get_state({"configurable": {"thread_id": runs.thread_of(tx, run)}}).next
        ]
    shown = [shop.show(each.id) for each in shop.inbox()]
    return {
        "id": shop.id,
        "now": shop.clock.now,
        "nodes": nodes,
        "inbox": {each.id: {"title": each.title, "lines": each.lines} for each in shown},
        "mailed": [address for address, _ in MAILBOX.received],
    }


with tempfile.TemporaryDirectory() as home, Mailbox() as MAILBOX, ScriptedModel() as MODEL, OutsideServer() as OUTSIDE:
    config = Config(
        home=home,
        database_url=None,
        smtp_url=MAILBOX.url,
        public_url="https://tminus.example",
        secret_key=SECRET_KEY,
        allow_private="127.0.0.1",
    )
    clock, stores = Clock("2027-11-05T08:00Z"), {}
    with open_app(config, clock) as app:
        start = clock.now
        for name, scene in SCENES.items():
            clock.now = start
            MAILBOX.received.clear()
            scene(shop := Shop.stocked(app, Path(home), clock=clock))
            stores[name] = describe(shop)
            print(f"{name}: {', '.join(stores[name]['nodes'])}")
        save(app.db.address(), revisions()[-1], stores)
