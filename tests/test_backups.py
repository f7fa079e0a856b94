"""A backup carries everything, and a restored store never repeats what may have gone out."""

# ruff: noqa: F811

import copy
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import make_conninfo
from shop import Clock, Shop
from test_platforms import approved, price, there  # noqa: F401
from test_sending import ready, tally

from tminus.actions import backups, connections, documents
from tminus.actions.stopping import drop_held, resume_store, send_held, stop_store
from tminus.app import open_app
from tminus.config import Config
from tminus.connectors import backup_file
from tminus.db import migrate, snapshot, stores
from tminus.db.ids import new_id
from tminus.db.tables import data_tables
from tminus.domain.refusal import Conflict, Refusal


@pytest.fixture(scope="module")
def empty_database(server):
    """Makes migrated databases, each owned by a user who is no superuser."""
    owner, address = new_id("owner_"), server.db.address()

    def create(template):
        with psycopg.connect(address, autocommit=True) as conn:
            conn.execute(f"CREATE DATABASE {(name := new_id('test_'))} OWNER {owner} TEMPLATE {template}")
        return name

    with psycopg.connect(address, autocommit=True) as conn:
        conn.execute(f"CREATE ROLE {owner} LOGIN IN ROLE tminus_store")
    migrate.migrate(make_conninfo(address, user=owner, dbname=(migrated := create("template0"))))
    return lambda template=migrated: make_conninfo(address, user=owner, dbname=create(template))


@pytest.fixture
def machine(empty_database, mailbox, tmp_path):
    """Opens a T-Minus with a database, a folder and a key of its own."""
    with ExitStack() as stack:

        def start(clock=None):
            config = Config(
                home=tmp_path / new_id("home"),
                database_url=empty_database(),
                smtp_url=mailbox.url,
                public_url="https://tminus.example",
            )
            return stack.enter_context(open_app(config, clock or Clock("2027-11-05T08:00Z")))

        yield start


@pytest.fixture
def old(machine, tmp_path):
    app = machine()
    return Shop.stocked(app, tmp_path, clock=app.db.clock)


def backup_of(app):
    backups.back_up(app, file := io.BytesIO())
    return file


def restored(machine, shop, file):
    new = copy.copy(shop)
    new.app = machine(shop.app.db.clock)
    (new.report,) = backups.restore(new.app, file).stores
    return new


def rows(app):
    with app.db.connection() as conn:
        return {table: sorted(conn.execute(f"SELECT t::text FROM {table} t")) for table in data_tables(conn)}


def test_a_backup_leaves_out_only_the_job_queue_and_the_schemas_version(server):
    with server.db.connection() as conn:
        every = {name for (name,) in conn.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}
        left_out = {name for name in every - set(data_tables(conn)) if not name.startswith("procrastinate_")}
    assert left_out == {"tminus_version", "checkpoint_migrations"}


def test_a_rehearsal_comes_back_row_for_row_and_its_waiting_run_carries_on(machine, tmp_path):
    shop = Shop.stocked(machine(), tmp_path)
    shop.load('sku,title\nMUG,"Tab\tand \\N, ünï"\n')
    shop.add_event()
    prices = shop.reach("price_change")
    new = restored(machine, shop, backup_of(shop.app))
    assert rows(new.app) == rows(shop.app) and not new.report.stopped
    for file in new.chain().steps[0].artifacts:
        assert documents.read_artifact(new.app, new.id, file.id) == documents.read_artifact(shop.app, shop.id, file.id)
    new.approve(prices.id)
    new.approve_until("2027-11-26T10:00")
    assert new.price("RUG") == "80.00" and len(new.export("mail", kind="campaign")) == 3


def test_a_backup_is_of_one_moment_while_the_store_works_on(machine, old, monkeypatch):
    old.add_event()
    order, dump = old.reach("purchase_order"), snapshot.dump

    def interrupted(conn, tables, open_file):
        def approving_meanwhile(table):
            if table == "purchase_orders":
                with ThreadPoolExecutor(1) as other:
                    other.submit(old.approve, order.id).result(timeout=60)
            return open_file(table)

        dump(conn, tables, approving_meanwhile)

    monkeypatch.setattr(snapshot, "dump", interrupted)
    new = restored(machine, old, backup_of(old.app))
    assert len(old.orders()) == 1 and new.orders() == [] and order.title in " ".join(new.report.to_check)
    assert "this would repeat it" in new.show(order.id).warnings[0]


def test_a_campaign_that_went_out_after_the_backup_is_listed_and_not_sent_again_unasked(machine, old, mailbox):
    file = backup_of(ready(old).app)
    old.advance_to("2027-11-26T09:30")
    new = restored(machine, old, file)
    assert new.status().stopped and "may have gone out" in new.report.to_check[0] and new.price("RUG") == "80.00"
    (held,) = resume_store(new.app, new.who).held
    new.advance_to("2027-11-26T11:00")
    drop_held(new.app, new.who, held.id)
    new.advance_to("2027-12-01")
    assert len(mailbox.subscribers()) == 3 and new.price("RUG") == "100.00"


@pytest.mark.parametrize(("answer", "rest"), [(send_held, "sent"), (drop_held, "unknown")])
def test_the_rest_of_a_campaign_that_was_going_out_waits_for_an_answer(machine, old, mailbox, answer, rest):
    ready(old, 97)
    mailbox.on_data = lambda *_: len(mailbox.subscribers()) == 20 and stop_store(old.app, old.who)
    old.advance_to("2027-11-26T09:00")
    sent, new = len(mailbox.subscribers()), restored(machine, old, backup_of(old.app))
    (held,) = resume_store(new.app, new.who).held
    assert len(mailbox.subscribers()) == sent and f"{100 - sent} more" in held.what
    answer(new.app, new.who, held.id)
    assert tally(new)[rest] == (100 if rest == "sent" else 100 - sent)
    assert len(mailbox.subscribers()) == len(set(mailbox.subscribers())) == tally(new)["sent"]


@pytest.mark.parametrize("there", ["shopify"], indirect=True)
@pytest.mark.parametrize("backed_up", ["before the approval", "after it"])
def test_a_sale_that_started_after_the_backup_still_ends_on_the_platform(machine, there, tmp_path, backed_up):
    shop, regular = Shop(machine(there.now), tmp_path, clock=there.now), there.label("RUG")
    connections.connect_platform(shop.app, shop.who, there.name, there.values)
    connections.allow_writes(shop.app, shop.who, True)
    shop.add_event("2027-11-06", "2027-11-07")
    prices = shop.reach("price_change")
    early = backup_of(shop.app)
    shop.approve(prices.id)
    late = backup_of(shop.app)
    shop.jump_to("2027-11-06T12:00")
    assert price(there, "RUG") == 80
    new = restored(machine, shop, late if backed_up == "after it" else early)
    new.jump_to("2027-11-06T13:00")
    assert price(there, "RUG") == (80 if backed_up == "after it" else 100)
    new.jump_to("2027-11-08")
    assert there.label("RUG") == regular and new.status().failing == [] and new.status().stopped


def test_a_target_with_a_store_and_a_backup_from_a_newer_release_are_refused(old, machine, monkeypatch):
    file, before = backup_of(old.app), rows(old.app)
    with pytest.raises(Conflict, match="has a store already"):
        backups.restore(old.app, file)
    assert rows(old.app) == before
    monkeypatch.setattr(snapshot, "format_of", lambda _: "9999")
    with pytest.raises(Refusal, match="newer T-Minus"):
        backups.restore(machine(), backup_of(old.app))


def test_a_restore_that_fails_midway_leaves_the_target_empty_for_another_try(old, machine):
    old.add_event()
    old.reach("price_change")
    file, target = backup_of(old.app), machine()
    (target.config.folder / "artifacts").write_text("in the way")
    with pytest.raises((Refusal, OSError)):
        backups.restore(target, file)
    assert stores.names(target.db) == {}
    (target.config.folder / "artifacts").unlink()
    assert backups.restore(target, file).stores[0].name == old.name


def test_a_damaged_file_is_refused_unless_all_that_it_holds_is_whole(old):
    whole = backup_of(old.app).getvalue()

    def members(archive):
        return {name: archive.read(name) for name in archive.namelist()}

    @given(st.integers(0, len(whole) - 1), st.integers(0, 255))
    def check(place, flip):
        damaged = whole[:place] + bytes([whole[place] ^ flip]) + whole[place + 1 :] if flip else whole[:place]
        try:
            archive, _ = backup_file.opened(io.BytesIO(damaged))
        except Refusal:
            return
        assert members(archive) == members(zipfile.ZipFile(io.BytesIO(whole)))

    check()


def test_a_backup_in_an_older_format_is_taken_through_the_migrations(empty_database, machine):
    from langgraph.checkpoint.postgres import PostgresSaver

    address, file = empty_database("template0"), io.BytesIO()
    with PostgresSaver.from_conn_string(address) as saver:
        saver.setup()
    with migrate.engine(address).begin() as connection:
        migrate.run(connection, "0002")
    with psycopg.connect(address) as conn, backup_file.writing(file) as archive:
        conn.execute("INSERT INTO stores (name, name_key, currency, timezone) VALUES ('Old', 'old', 'GBP', 'UTC')")
        conn.execute("INSERT INTO customers (store_id, email, consent) VALUES (1, 'ann@example.com', 'given')")
        contents = backups.dump(conn, archive)
        manifest = backup_file.Manifest(made_at=datetime.now(UTC), database=contents, artifacts=[], secret_key="old")
        archive.writestr(backup_file.MANIFEST, manifest.model_dump_json())
    app = machine()
    assert [each.name for each in backups.restore(app, file).stores] == ["Old"]
    assert len(rows(app)["customers"]) == len(rows(app)["digests"]) == 1
    assert stores.create(app.db, "Next", "GBP", "UTC", None, False) == 2


def test_the_commands_go_from_the_embedded_server_to_an_outside_one(home, empty_database, tmp_path):
    file, notes = tmp_path / "shop.backup", tmp_path / "notes.txt"
    notes.write_text("mine")
    home.run("init", "Shop", "--currency", "GBP", "--timezone", "Europe/London")
    feed = home.json("feed", "new")
    assert "left alone" in home.attempt("backup", notes).stderr and notes.read_text() == "mine"
    assert home.json("backup", file)["stores"] == ["Shop"] and file.stat().st_mode & 0o077 == 0
    home.env |= {"TMINUS_DATABASE_URL": empty_database(), "TMINUS_SECRET_KEY": "another key, " * 3}
    assert "not a backup" in home.attempt("restore", notes).stderr
    assert "Shop is restored, and stopped" in home.run("restore", file)
    assert home.json("feed") == feed and home.json("held")["stop"]["backup_at"]
    assert home.json("resume")["stop"] is None and json.loads(home.run("stop", "--json"))["stop"]
