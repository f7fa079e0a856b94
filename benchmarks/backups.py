"""Backing up and restoring the gift shop, beside Postgres's own programs."""

import subprocess
from contextlib import ExitStack

from psycopg.conninfo import make_conninfo

from benchmarks.gift_shop import FILES, new_store, scratch_app
from benchmarks.timing import side_by_side
from tminus.actions.backups import back_up, restore
from tminus.app import App, open_app
from tminus.config import Config
from tminus.db import binaries

programs = binaries.find(binaries.installed(), None, None)

with scratch_app() as app, ExitStack() as opened:
    new_store(app, files=FILES)
    ours, theirs, address = app.config.folder / "ours", app.config.folder / "theirs", app.db.address()
    targets: list[App] = []

    def backup() -> None:
        with ours.open("wb") as out:
            back_up(app, out)

    def empty_targets() -> None:
        opened.close()
        with app.db.connection() as conn:
            for name in ("ours", "theirs"):
                conn.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
                conn.execute(f"CREATE DATABASE {name}")
        config = Config(home=app.config.folder / "new", database_url=make_conninfo(address, dbname="ours"))
        targets.append(opened.enter_context(open_app(config)))

    def our_restore() -> None:
        with ours.open("rb") as source:
            restore(targets[-1], source)

    dump = [programs / "pg_dump", "-Fc", "-Z1", "-f", theirs, address]
    load = [programs / "pg_restore", "-d", make_conninfo(address, dbname="theirs"), theirs]
    side_by_side({"tminus backup": backup, "pg_dump": lambda: subprocess.run(dump, check=True)})
    side_by_side({"tminus restore": our_restore, "pg_restore": lambda: subprocess.run(load, check=True)}, empty_targets)
    print(f"The file has {ours.stat().st_size / 1e6:.0f} MB, and pg_dump's {theirs.stat().st_size / 1e6:.0f}.")
