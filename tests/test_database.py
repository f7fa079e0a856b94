import multiprocessing
import os
import shutil
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from shop import Shop

from tminus.app import open_app
from tminus.config import Config
from tminus.db.embedded import EmbeddedServer
from tminus.db.migrate import migrate, revisions
from tminus.domain.refusal import Refusal

NOBODY = 65534


def test_every_table_of_ours_is_closed_to_other_stores(shop, empty_shop):
    shop.add_event()
    shop.approve_until("2027-11-27")
    with shop.app.db.connection() as conn:
        tables = dict(
            conn.execute(
                """SELECT tablename, rowsecurity FROM pg_tables WHERE schemaname = 'public'
                   AND tablename !~ '^(procrastinate_|tminus_version|checkpoint_migrations)'"""
            )
        )
    assert len(tables) > 20 and all(tables.values())
    with empty_shop.read() as tx:
        assert {table for table in tables if tx.value(f"SELECT count(*) FROM {table}")} == {"stores", "audit"}
        assert tx.value("SELECT count(*) FROM audit") == len(empty_shop.audit("settings"))
    with pytest.raises(psycopg.errors.InsufficientPrivilege), empty_shop.write() as tx:
        tx.run("INSERT INTO suppliers (store_id, name, name_key) VALUES (%s, 'x', 'X')", [shop.id])


def test_migrations_run_once_under_concurrent_starts(database_url):
    with ThreadPoolExecutor() as pool:
        list(pool.map(migrate, [database_url] * 4))
    with psycopg.connect(database_url) as conn:
        assert conn.execute("SELECT * FROM tminus_version").fetchall() == [(revisions()[-1],)]


def test_a_database_from_a_newer_release_is_refused(database_url):
    migrate(database_url)
    with psycopg.connect(database_url) as conn:
        conn.execute("UPDATE tminus_version SET version_num = '9999'")
    with pytest.raises(Refusal, match="newer T-Minus"):
        migrate(database_url)


def test_an_outside_database_works_for_an_owner_who_is_no_superuser(server, database_url, tmp_path):
    user = f"user_{uuid.uuid4().hex}"
    config = Config(home=tmp_path, database_url=make_conninfo(database_url, user=user))
    with server.db.connection() as conn:
        conn.execute(f"CREATE ROLE {user} LOGIN")
        conn.execute(f"ALTER DATABASE {conninfo_to_dict(database_url)['dbname']} OWNER TO {user}")
        with pytest.raises(Refusal, match="GRANT tminus_store"), open_app(config):
            pass
        conn.execute(f"GRANT tminus_store TO {user}")
    with open_app(config) as app:
        shop = Shop.stocked(app, tmp_path)
        shop.add_event()
        shop.approve_until("2027-11-27")
        assert shop.price("RUG") == "80.00"
    assert not (tmp_path / "postgres").exists()


def keeps_its_data(home, **options):
    for statement in ("CREATE TABLE kept AS SELECT 7 AS number", "SELECT number FROM kept"):
        with EmbeddedServer(home, **options) as embedded, psycopg.connect(embedded.address()) as conn:
            assert conn.execute("SHOW listen_addresses").fetchone() == ("",)
            assert conn.execute(statement).rowcount == 1
        assert not (home / "postgres" / "data" / "postmaster.pid").exists()


def test_the_embedded_server_runs_from_a_private_folder_with_a_long_odd_name(tmp_path):
    home = tmp_path / ("long " * 30) / "it's é"
    home.mkdir(mode=0o700, parents=True)
    keeps_its_data(home)


def test_without_an_installed_server_one_is_fetched(tmp_path):
    keeps_its_data(tmp_path, places=list)
    assert (tmp_path / "postgres" / "data" / "PG_VERSION").read_text() == "17\n"


def _as_an_ordinary_user(home):
    if os.geteuid() == 0:
        import asyncio  # noqa: F401  This Python may be closed to other users, so it loads what a download needs first.

        import rattler  # noqa: F401

        os.chown(home, NOBODY, NOBODY)
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        os.environ["HOME"] = str(home)
    keeps_its_data(home)


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_the_embedded_server_runs_for_an_ordinary_user():
    home = Path(tempfile.mkdtemp(dir="/tmp"))
    process = multiprocessing.get_context("fork").Process(target=_as_an_ordinary_user, args=[home])
    process.start()
    process.join()
    shutil.rmtree(home)
    assert process.exitcode == 0


def test_the_last_one_out_stops_the_server(tmp_path):
    with EmbeddedServer(tmp_path) as first:
        with EmbeddedServer(tmp_path) as second:
            address = second.address()
        psycopg.connect(address).close()
        assert first.address() == address
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(address)
