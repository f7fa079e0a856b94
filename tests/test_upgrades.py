"""What an earlier release left waiting is finished by this one, and an earlier release that still runs does no harm."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import psycopg
import pytest
import releases
from model_server import ScriptedModel
from outside_server import OutsideServer
from processes import eventually
from shop import Clock, Shop

from tminus.actions.catch_up import catch_up
from tminus.app import open_app
from tminus.config import Config
from tminus.db import vault
from tminus.db.credentials import Visitor
from tminus.db.migrate import FORMAT, after_upgrade, migrate, revisions, upgrade
from tminus.graphs import resume
from tminus.scheduler.worker import working

NEVER_WAIT = {"__start__", "replan"}
SUBSCRIBERS = ["ann@example.com", "bob@example.com", "cat@example.com"]
ANY_ANSWER = {"max_discount_percent": 15, "budget": None, "leave_out": []}
ANY_ANSWER |= {"headline": "Come in", "message": "We are open.", "cancel": False}
BEGIN_IN_0002 = """SELECT set_config('tminus.store', id::text, true), set_config('role', 'tminus_store', true)
                   FROM stores WHERE id = 1"""


class Reopened(Shop):
    """Its model and its MCP server have moved to other ports."""

    def __init__(self, app, store, model, outside):
        self.app, self.id, self.clock, self.who = app, store["id"], app.db.clock, Visitor(store["id"], "Owner")
        self.clock.now = datetime.fromisoformat(store["now"])
        self.folder = app.config.folder
        model.answers[:], outside.calls[:] = [ANY_ANSWER] * 2, []
        with self.write() as tx:
            for table, url in (("services", model.url), ("outside_servers", outside.url)):
                for row_id, sealed in tx.rows(f"SELECT id, sealed FROM {table}"):
                    moved = vault.seal(tx.config, vault.unseal(tx.config, sealed) | {"url": url})
                    tx.run(f"UPDATE {table} SET sealed = %s WHERE id = %s", [moved, row_id])


def as_released(database_url, name):
    upgrade(database_url, name)
    releases.load(database_url, name)


def test_every_node_that_a_run_can_wait_at_is_in_a_released_database():
    covered = {
        node for name in releases.formats() for each in releases.read(name)["stores"].values() for node in each["nodes"]
    }
    waiting = {f"{graph}.{node}" for graph in resume._GRAPHS for node in set(resume.compiled(graph).nodes) - NEVER_WAIT}
    assert waiting == covered, "add a scene to tests/releases/__main__.py, and run `make release-database`"
    assert set(releases.formats()) >= set(revisions()[1:-1])


@pytest.mark.parametrize("name", releases.formats())
def test_every_run_that_a_release_left_waiting_finishes_as_it_should(name, database_url, mailbox, tmp_path):
    as_released(database_url, name)
    config = Config(
        home=tmp_path,
        database_url=database_url,
        smtp_url=mailbox.url,
        public_url="https://tminus.example",
        secret_key=releases.SECRET_KEY,
    )
    with open_app(config, Clock("2027-11-05T08:00Z")) as app, ScriptedModel() as model, OutsideServer() as outside:
        for scene, store in releases.read(name)["stores"].items():
            print(scene)
            shop = Reopened(app, store, model, outside)
            mailbox.received.clear()
            assert [each.id for each in shop.inbox()] == list(store["inbox"])
            for proposal_id, shown in store["inbox"].items():
                assert (shop.show(proposal_id).title, shop.show(proposal_id).lines) == tuple(shown.values())

            catch_up(app, shop.id)
            shop.approve_until(shop.now.isoformat())
            finish(shop, scene, model, outside)

            mailed = Counter(store["mailed"] + [address for address, _ in mailbox.received])
            assert all(shop.show(each).status == "approved" for each in store["inbox"])
            assert sum(n for address, n in mailed.items() if "orders@" in address) == len(shop.orders())
            assert [mailed[each] for each in SUBSCRIBERS] == [len(shop.audit("reviewed"))] * 3
            assert shop.status().failing == []
            with shop.read() as tx:
                assert tx.column("SELECT graph FROM runs WHERE num_nonnulls(step, interrupt_id) > 0") == ["restock"]


def finish(shop, scene, model, outside):
    if "outside call" in scene:
        was_under_way = scene == "in an outside call"
        assert outside.calls == [("text", {"to": "+4412", "body": "Hello"})] * (not was_under_way)
        assert len(shop.audit("call_unknown" if was_under_way else "called")) == 1
        return
    if "conversation" in scene:
        heard = [str(each.get("content")) for each in model.requests[-1]["messages"]]
        assert any("two dozen mugs" in each for each in heard) and "PO-0001" in heard[-1]
    elif "restock" in scene:
        shop.load("sku,on_hand\nJUG,0\n")
        shop.approve_until("2027-11-16")
        assert shop.export("purchase-orders", sku="JUG")
    elif "by hand" not in scene:
        finish_the_chain(shop, scene)
    assert shop.orders()


def finish_the_chain(shop, scene):
    if shop.now < datetime.fromisoformat("2027-11-28T00:00Z"):
        shop.approve_until("2027-11-28")
        assert shop.price("RUG") == ("85.00" if scene in ("reading a note", "deciding edited prices") else "80.00")
        assert (shop.price("TEA") == "10.00") == scene.startswith("correcting")
    shop.approve_until("2027-12-03")
    assert len(shop.audit("reviewed")) == len(shop.audit("sale_ended")) == 1 and shop.price("RUG") == "100.00"
    if scene == "asking for copy":
        assert shop.export("mail", kind="campaign")[0]["subject"].startswith("Come in")


def test_an_upgrade_waits_for_an_older_process_to_commit_and_then_shuts_it_out(database_url):
    as_released(database_url, "0002")
    with psycopg.connect(database_url, autocommit=True) as older, ThreadPoolExecutor() as pool:
        older.execute("SET tminus.format = '0002'")
        with older.transaction():
            older.execute(BEGIN_IN_0002)
            older.execute("UPDATE events SET name = 'Renamed'")
            upgrading = pool.submit(migrate, database_url)
            eventually(lambda: older.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
            older.execute("UPDATE services SET pokes = pokes + 1")
        upgrading.result()
        assert older.execute("SELECT name FROM events WHERE store_id = 1").fetchall() == [("Renamed",)]
        # Format 0002 itself names none.
        for setting in ("SET tminus.format = '0002'", "RESET tminus.format"):
            older.execute(setting)
            with pytest.raises(psycopg.OperationalError, match=f"upgraded to format {FORMAT}"), older.transaction():
                older.execute(BEGIN_IN_0002)
                older.execute("SELECT * FROM runs")


def test_a_worker_stops_once_a_newer_release_has_upgraded_its_database(database_url, tmp_path):
    with open_app(Config(home=tmp_path, database_url=database_url)) as app, working(app):
        shop = Shop(app, tmp_path)
        with psycopg.connect(database_url) as conn:
            conn.execute(f"UPDATE tminus_version SET version_num = '9999'; {after_upgrade('9999')}")
        assert app.stopping.wait(60)
        with pytest.raises(psycopg.OperationalError, match="Restart this process"):
            shop.set(margin_floor=5)
