"""How workers find what is due, and share themselves out between stores."""

import threading
from dataclasses import replace

import pytest
from model_server import ScriptedModel
from processes import eventually
from shop import Clock, Shop

from tminus.actions import connections, orders
from tminus.app import open_app
from tminus.config import Config
from tminus.db import due, jobs, mail
from tminus.domain.letter import Letter
from tminus.scheduler.lanes import LANES
from tminus.scheduler.worker import scan, working


@pytest.fixture
def app(database_url, mailbox, tmp_path):
    """What an action makes due here waits for a worker."""
    config = Config(home=tmp_path, database_url=database_url, smtp_url=mailbox.url, public_url="https://tminus.example")
    with open_app(config, Clock("2027-11-05T08:00Z")) as opened:
        yield replace(opened, has_worker=True)


def new_shop(app):
    return Shop(app, app.config.folder, clock=app.db.clock)


def queue_mail(shop, kind, addresses):
    with shop.write() as tx:
        message_id = mail.write(tx, kind, Letter("Hello", "Hello"))
        for address in addresses:
            mail.address_to(tx, message_id, address)


def test_every_kind_of_work_has_one_lane_and_the_pages_keep_some_connections(server):
    assert sorted(table for lane in LANES.values() for table in lane.tables) == sorted(due.ALL_WORK)
    assert sum(lane.threads for lane in LANES.values()) + 8 <= server.db._pool.max_size


def test_a_scan_finds_each_store_by_its_own_clock_and_queues_none_twice(app, tmp_path):
    live, idle = new_shop(app), new_shop(app)
    past, future, waiting = (Shop(app, tmp_path, now) for now in ("2011-01-01", "2040-01-01", "2011-01-01"))
    for shop in (live, idle, past, future, waiting):
        queue_mail(shop, "test", ["ann@example.com"])
    for shop in (idle, waiting):
        with shop.write() as tx:
            tx.run("UPDATE messages SET due_at = due_at + interval '1 second'")
    assert sorted(scan(app)["mail", False]) == [live.id, past.id, future.id]

    with app.db.connection() as conn:
        (worker,) = conn.execute("INSERT INTO procrastinate_workers DEFAULT VALUES RETURNING id").fetchone()
        for shop, status in ((live, "todo"), (past, "doing")):
            conn.execute(
                """INSERT INTO procrastinate_jobs (queue_name, task_name, args, status, worker_id)
                   VALUES ('mail', 'work', jsonb_build_object('store_id', %s), %s, %s)""",
                [shop.id, status, worker],
            )
        assert scan(app) == {("mail", False): [future.id], ("mail", True): [past.id]}
        conn.execute("INSERT INTO procrastinate_workers (last_heartbeat) VALUES (now() + interval '2 minutes')")
    assert sorted(scan(app)["mail", False]) == [past.id, future.id]


def test_an_idle_scan_reads_none_of_the_runs_that_wait(app):
    with app.db.connection() as conn:
        conn.execute(
            """INSERT INTO stores (name, name_key, currency, timezone)
               SELECT n, n, 'USD', 'UTC' FROM generate_series(1, 200) n;
               INSERT INTO runs (store_id, id, graph, due_at)
               SELECT id, n, 'chain', '2028-01-01' FROM stores, generate_series(1, 50) n; ANALYZE"""
        )
        # A statement that is run every second soon gets a plan that does not know the time.
        conn.execute("SET plan_cache_mode = force_generic_plan")
        conn.execute(f"PREPARE scan (timestamptz) AS {jobs.wanted_sql({'planning': ['runs']})}" % {"now": "$1"})
        ((explained,),) = conn.execute("EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) EXECUTE scan ('2027-11-05')")
        plan = explained[0]["Plan"]
    assert plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] < 10


def test_long_campaigns_on_every_thread_give_way_to_another_stores_order(app, mailbox, monkeypatch):
    monkeypatch.setitem(LANES, "mail", replace(LANES["mail"], threads=2, turn_seconds=0.5))
    for name in "abc":
        shop = new_shop(app)
        shop.set(mail_per_second=1, mail_connections=1)
        queue_mail(shop, "campaign", [f"{name}{number}@example.com" for number in range(200)])
    small = new_shop(app)
    small.load("supplier,email\nPotter,orders@potter.example\n", "sku,price,cost,supplier\nMUG,20,5,Potter\n")
    with working(app):
        eventually(lambda: len(mailbox.subscribers()) >= 2)
        small.approve(orders.draft_order(app, small.who, {"MUG": "10"}).id)
        eventually(lambda: mailbox.to("orders@potter.example"))
        eventually(lambda: {address[0] for address in mailbox.subscribers()} == set("abc"))
    assert len(mailbox.subscribers()) == len(set(mailbox.subscribers())) < 200


def test_a_model_that_hangs_in_many_stores_holds_up_no_sale(app):
    released, seller = threading.Event(), new_shop(app)
    seller.load("sku,price\nMUG,20\n")
    seller.add_event("2027-11-06", "2027-11-06")
    seller.approve_until(seller.now.isoformat())
    with ScriptedModel() as model, working(app):
        model.answers += [lambda _: released.wait(90) and "Too late"] * 9
        for shop in [seller, *(new_shop(app) for _ in range(3))]:
            connections.connect_model(app, shop.who, model.name, model.url, "")
            with shop.write() as tx:
                tx.run(
                    "INSERT INTO model_calls (run_id, question, due_at) VALUES ('none', %s, %s)",
                    ['{"form": "copy", "instructions": "", "text": ""}', tx.now],
                )
        eventually(lambda: len(model.requests) >= LANES["model"].threads)
        app.db.clock.now = Clock("2027-11-06T12:00Z").now
        eventually(lambda: seller.price("MUG") == "16.00", 30)
        released.set()


def test_a_worker_whose_connections_are_cut_goes_on_while_one_of_its_jobs_still_hangs(app, mailbox, monkeypatch):
    hanging, released, shop = threading.Event(), threading.Event(), new_shop(app)
    hang = replace(LANES["storage"], work=lambda *_: (hanging.set(), released.wait(90)))
    monkeypatch.setitem(LANES, "storage", hang)
    with shop.write() as tx:
        tx.run("INSERT INTO artifacts (step, name, key, due_at) VALUES ('stock', 'a', 'a', %s)", [tx.now])
    with working(app):
        assert hanging.wait(30)
        with app.db.connection() as conn:
            conn.execute(
                """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                   WHERE datname = current_database() AND pid <> pg_backend_pid()"""
            )
        queue_mail(shop, "test", ["ann@example.com"])
        eventually(mailbox.subscribers, 60)
        released.set()


def test_a_run_that_never_ends_does_not_grow(shop):
    def rows():
        with shop.read() as tx:
            return [tx.value(f"SELECT count(*) FROM checkpoint{each}") for each in ("s", "_blobs", "_writes")]

    shop.set(restock_weeks=1)
    shop.approve_until("2027-11-09")
    after_one_round = rows()
    shop.approve_until("2027-11-30")
    assert rows() == after_one_round and len(shop.orders()) > 1
