"""The store in which cases are replayed: alone in a database that is thrown away.

It has no credentials, and nothing runs in it but a case's own steps. Mail, platform writes, notifications and traces
stay rows, since no worker ever delivers them.
"""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.sql import SQL, Composed, Identifier
from psycopg.types.json import Jsonb
from pydantic import AnyHttpUrl, AnyUrl

from tminus.app import App
from tminus.config import Config
from tminus.connectors.storage import Storage
from tminus.db import past
from tminus.db.database import Database
from tminus.db.past import Row, Table
from tminus.db.tables import CHECKPOINT_TABLES, store_tables
from tminus.evals.cases import Damaged, Patch, Setup, Sheet, Shop

STORE = 1
_SEALED = {"outside_servers": {"sealed": "\\x"}}
"""A case has no secrets, but these columns may not be empty."""


class Scratch:
    def __init__(self, address: str, folder: Path) -> None:
        self.now = datetime(2000, 1, 1, tzinfo=UTC)
        self._address, self._folder = address, folder
        # Built without the environment, which names the real database, mail server and storage.
        self.config = Config.model_construct(home=folder)

    @contextmanager
    def opened(self) -> Iterator["Scratch"]:
        name = f"scratch_{uuid.uuid4().hex}"
        with psycopg.connect(self._address, autocommit=True) as conn:
            conn.execute(f"CREATE DATABASE {name}")
            conn.execute(f"ALTER DATABASE {name} SET synchronous_commit = off")
        address = make_conninfo(self._address, dbname=name)
        with Database(lambda: address, self.config, lambda: self.now) as self._db:
            with self._db.connection() as conn:
                self._every = [*store_tables(conn), "stores", *CHECKPOINT_TABLES]
                self.tables = past.tables(conn)
            yield self

    @property
    def app(self) -> App:
        return App(self.config, self._db, Storage(self._folder / "artifacts"))

    @contextmanager
    def _unchecked(self) -> Iterator[psycopg.Connection]:
        """Rows go in as they were, without the triggers and in any order."""
        with self._db.connection() as conn, conn.transaction():
            conn.execute(f"SET LOCAL session_replication_role = replica; SET LOCAL tminus.store = {STORE}")
            yield conn

    def load(self, shop: Shop) -> None:
        with self._unchecked() as conn:
            conn.execute("".join(f"DELETE FROM {table};" for table in self._every))
            conn.execute(
                """INSERT INTO stores (id, name, name_key, currency, timezone, rehearsal_now) OVERRIDING SYSTEM VALUE
                   VALUES (%s, %s, '', %s, %s, %s)""",
                [STORE, shop.name, shop.currency, shop.timezone, self.now if shop.rehearsal else None],
            )
            conn.execute("SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'")
        self.change({name: Patch.model_construct(add=sheet) for name, sheet in shop.tables.items()}, {})

    def set_up(self, setup: Setup, at: datetime, wall: datetime, model: str) -> None:
        self.now = wall
        self.config = Config.model_construct(
            home=self._folder,
            model=model if setup.model else None,
            search_by_meaning=setup.search_by_meaning,
            smtp_url=AnyUrl("smtp://mail.invalid") if setup.mail else None,
            public_url=AnyHttpUrl(setup.public_url) if setup.public_url else None,
        )
        self._db.config = self.config
        with self._db.connection() as conn:
            conn.execute(
                "UPDATE stores SET settings = %s, rehearsal_now = CASE WHEN rehearsal_now IS NOT NULL THEN %s END",
                [Jsonb(setup.settings), at],
            )

    def change(self, patches: Mapping[str, Patch], numbers: Mapping[str, int]) -> None:
        with self._unchecked() as conn:
            for name, patch in patches.items():
                table = self._table(name)
                for row in patch.remove:
                    one = SQL("SELECT t.ctid FROM {0} t, jsonb_populate_record(NULL::{0}, %s) r WHERE {1} LIMIT 1")
                    found = one.format(Identifier(name), _same_row(table))
                    conn.execute(SQL("DELETE FROM {} WHERE ctid = ({})").format(Identifier(name), found), [Jsonb(row)])
                if patch.change:
                    _update(conn, table, patch.change)
                if patch.add:
                    _insert(conn, table, patch.add.read())
                    _copy(conn, table, patch.add)
            for name in {*patches, *numbers}:
                if serial := self._table(name).serial:
                    following = f"coalesce(%s, (SELECT max({serial}) + 1 FROM {name}), 1)"
                    sql = f"SELECT setval(pg_get_serial_sequence(%s, %s), {following}, false)"
                    conn.execute(sql, [name, serial, numbers.get(name)])
            # The storefront keeps its shelf in memory until this changes.
            conn.execute("INSERT INTO shelf_changes DEFAULT VALUES")
            if any(patch.add and (patch.add.packed or len(patch.add.rows) > 10_000) for patch in patches.values()):
                conn.execute("ANALYZE")

    def _table(self, name: str) -> Table:
        if name not in self.tables:
            raise Damaged(f'A case cannot have rows of "{name}".')
        return self.tables[name]


def _columns(table: Table, rows: list[Row]) -> list[str]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    if unknown := [name for name in names if name not in table.columns]:
        raise Damaged(f'{table.name} has no column "{unknown[0]}".')
    return names


def _listed(names: list[str]) -> Composed:
    return SQL(", ").join(map(Identifier, names))


def _same_row(table: Table) -> Composed:
    alike = (
        SQL("t.{0} IS NOT DISTINCT FROM r.{0}" if at and table.has_twins else "t.{0} = r.{0}").format(Identifier(name))
        for at, name in enumerate(table.key)
    )
    return SQL(" AND ").join([SQL("t.store_id = current_store()"), *alike])


def _update(conn: psycopg.Connection, table: Table, rows: list[Row]) -> None:
    changed = _listed([name for name in _columns(table, rows) if name not in (*table.key, table.serial)])
    sql = SQL(
        """UPDATE {0} t SET ({1}) = (SELECT {1} FROM jsonb_populate_record(t, given))
           FROM jsonb_array_elements(%s) given, jsonb_populate_record(NULL::{0}, given) r WHERE {2}"""
    )
    conn.execute(sql.format(Identifier(table.name), changed, _same_row(table)), [Jsonb(rows)])


def _insert(conn: psycopg.Connection, table: Table, rows: list[Row]) -> None:
    blank = _SEALED.get(table.name, {})
    sql = SQL(
        """INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE
           SELECT {1} FROM json_populate_recordset(NULL::{0}, %s) ON CONFLICT DO NOTHING"""
    ).format(Identifier(table.name), _listed([*_columns(table, rows), *blank]))
    for start in range(0, len(rows), 20_000):
        conn.execute(sql, [json.dumps([row | blank for row in rows[start : start + 20_000]])])


def _copy(conn: psycopg.Connection, table: Table, sheet: Sheet) -> None:
    for part in sheet.unpacked():
        names = _listed(_columns(table, [dict.fromkeys(sheet.columns)]))
        sql = SQL("COPY {} ({}) FROM STDIN (FORMAT csv, ENCODING 'UTF8')").format(Identifier(table.name), names)
        with conn.cursor().copy(sql) as copy:
            copy.write(part)
