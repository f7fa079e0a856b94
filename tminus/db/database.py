"""Connections, and the transaction in which all work for one store is done."""

import select
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import IntEnum
from typing import Any, Self, TypeVar

import psycopg
from psycopg.rows import class_row
from psycopg_pool import ConnectionPool
from pydantic_core import to_json

from tminus.config import Config
from tminus.db.migrate import FORMAT, migrate
from tminus.domain.refusal import NotFound, Refusal
from tminus.domain.settings import StoreSettings
from tminus.domain.store import Store

T = TypeVar("T")
Params = Sequence[object] | Mapping[str, object] | None


def as_json(rows: object) -> str:
    """Many values as one parameter, which costs far less than psycopg's arrays or a statement for each."""
    return to_json(rows).decode()


def paged(skip: int, most: int | None) -> str:
    """Postgres plans a statement anew for each call if its limit is a parameter, which can triple its cost."""
    return f"OFFSET {skip:d} LIMIT {'ALL' if most is None else f'{most:d}'}"


class Lock(IntEnum):
    """Advisory locks, each held per store."""

    WRITES = 1
    """Taken before any run's row, never after, so that the two cannot deadlock."""
    IMPORT = 2
    MAIL = 3
    CLOCK = 4
    MODEL = 5
    COPY = 6
    SERVICES = 7
    CONVERSATION = 8
    """Held per conversation, by its number."""
    OUTSIDE_CALLS = 9
    SHOP = 10


@dataclass(frozen=True)
class Tx:
    """A transaction that sees one store's rows, at one moment of that store's clock."""

    conn: psycopg.Connection
    store: Store
    now: datetime
    config: Config
    read_only: bool

    @property
    def today(self) -> date:
        return self.store.day_of(self.now)

    @property
    def public_url(self) -> str | None:
        """Where subscribers and platforms reach this web app."""
        return str(self.store.settings.public_url or self.config.public_url or "").rstrip("/") or None

    def run(self, sql: str, params: Params = None) -> int:
        return self.conn.execute(sql, params).rowcount

    def rows(self, sql: str, params: Params = None) -> list[tuple[Any, ...]]:
        return self.conn.execute(sql, params).fetchall()

    def column(self, sql: str, params: Params = None) -> list[Any]:
        return [row[0] for row in self.rows(sql, params)]

    def value(self, sql: str, params: Params = None) -> Any:
        return next(iter(self.column(sql, params)), None)

    def all(self, shape: type[T], sql: str, params: Params = None) -> list[T]:
        return self.conn.cursor(row_factory=class_row(shape)).execute(sql, params).fetchall()

    def first(self, shape: type[T], sql: str, params: Params = None) -> T | None:
        return next(iter(self.all(shape, sql, params)), None)

    def lock(self, lock: Lock) -> None:
        self.run("SELECT pg_advisory_xact_lock(%s, %s)", [int(lock), self.store.id])

    def try_lock(self, lock: Lock) -> bool:
        return bool(self.value("SELECT pg_try_advisory_xact_lock(%s, %s)", [int(lock), self.store.id]))


Begin = Callable[[], AbstractContextManager[Tx]]
"""Opens a transaction on a connection that holds a lock, for work that calls outside between its transactions."""


class Database:
    def __init__(self, address: Callable[[], str], config: Config, clock: Callable[[], datetime]) -> None:
        self.address, self.clock, self.config = address, clock, config
        self._pool: ConnectionPool[psycopg.Connection] = ConnectionPool(
            address,
            min_size=1,
            max_size=32,
            kwargs={"autocommit": True},
            configure=self._configure,
            check=self._check,
            open=False,
        )

    def __enter__(self) -> Self:
        try:
            migrate(self.address())
        except psycopg.OperationalError as error:
            raise Refusal(f"The database cannot be reached: {str(error).splitlines()[0]}") from None
        except psycopg.errors.InsufficientPrivilege as error:
            raise Refusal(f"The database user lacks a right: {error.diag.message_primary}.") from None
        except psycopg.ProgrammingError as error:
            if error.sqlstate:
                raise
            # libpq's own message would repeat the password.
            raise Refusal("TMINUS_DATABASE_URL must look like postgresql://user:password@host/name.") from None
        self._pool.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    @staticmethod
    def _configure(conn: psycopg.Connection) -> None:
        conn.execute(f"SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET jit = off; SET tminus.format = '{FORMAT}'")
        # The locks of a machine that has vanished are freed in a minute, not in the system's two hours.
        conn.execute("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3")

    def _check(self, conn: psycopg.Connection) -> None:
        # An idle connection has nothing to read unless the server has closed it, so most need no round trip.
        closing = select.poll()
        closing.register(conn, select.POLLIN)
        if not closing.poll(0):
            return
        try:
            ConnectionPool.check_connection(conn)
        except psycopg.OperationalError:
            # The server restarted, so the others are dead too, and the pool would pause between each.
            self._pool.drain()
            raise

    @contextmanager
    def connection(self) -> Iterator[psycopg.Connection]:
        """Outside any store, and so outside row-level security. Statements commit one by one."""
        with self._pool.connection() as conn:
            yield conn

    @contextmanager
    def write(self, store_id: int) -> Iterator[Tx]:
        with self.connection() as conn, self.begin(conn, store_id) as tx:
            yield tx

    @contextmanager
    def read(self, store_id: int) -> Iterator[Tx]:
        with self.connection() as conn, self.begin(conn, store_id, read_only=True) as tx:
            yield tx

    @contextmanager
    def begin(self, conn: psycopg.Connection, store_id: int, read_only: bool = False) -> Iterator[Tx]:
        with conn.transaction():
            row = conn.execute(
                """SELECT name, currency, timezone, rehearsal_now, settings, copy_of,
                          set_config('tminus.store', id::text, true), set_config('role', 'tminus_store', true),
                          set_config('transaction_read_only', %s, true)
                   FROM stores WHERE id = %s""",
                ["on" if read_only else "off", store_id],
            ).fetchone()
            if row is None:
                raise NotFound("That store does not exist.")
            name, currency, timezone, rehearsal_now, settings, copy_of = row[:6]
            store = Store(
                store_id, name, currency, timezone, rehearsal_now is not None, StoreSettings(**settings), copy_of
            )
            yield Tx(conn, store, rehearsal_now or self.clock(), self.config, read_only)

    @contextmanager
    def holding(self, lock: Lock, store_id: int) -> Iterator[psycopg.Connection | None]:
        """A connection that holds the lock across transactions, or `None` if another has it.

        Work that the lock guards goes over this connection, so it cannot outlive the lock.
        """
        with self.connection() as conn:
            key = [int(lock), store_id]
            if conn.execute("SELECT pg_try_advisory_lock(%s, %s)", key).fetchone() != (True,):
                yield None
                return
            try:
                yield conn
            finally:
                if not conn.closed:
                    conn.execute("SELECT pg_advisory_unlock(%s, %s)", key)

    @contextmanager
    def session(self, conn: psycopg.Connection, tx: Tx) -> Iterator[Tx]:
        """Like `tx`, but each statement commits by itself, in one round trip rather than four."""
        conn.execute(
            "SELECT set_config('tminus.store', %s, false), set_config('role', 'tminus_store', false)",
            [str(tx.store.id)],
        )
        # What runs here is a few lookups by key, thousands of times, often on rows too new to have statistics.
        conn.execute("SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off")
        try:
            yield replace(tx, conn=conn)
        finally:
            if not conn.closed:
                conn.execute("RESET ROLE; RESET ALL")
                self._configure(conn)
