"""Brings a database to this release's schema. Alembic is imported only when there is something to do."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import psycopg
from psycopg.rows import dict_row

from tminus.domain.refusal import Refusal

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine

FOLDER = Path(__file__).parent / "migrations"
_LOCK = 0x7415


def revisions() -> list[str]:
    return sorted({path.name.split("_")[0] for path in (FOLDER / "versions").glob("*.sql")})


FORMAT = revisions()[-1]
"""A connection names it in `tminus.format`, without which it is shown no store's rows."""


def migrate(address: str) -> None:
    with psycopg.connect(address, autocommit=True, connect_timeout=10) as conn:
        if is_current(conn):
            return
        # Polled, since a session that waits inside a statement blocks CREATE INDEX CONCURRENTLY for ever.
        while conn.execute("SELECT pg_try_advisory_lock(%s)", [_LOCK]).fetchone() != (True,):
            time.sleep(0.1)
        if not is_current(conn):
            _check_server(conn)
            upgrade(address, FORMAT)


def is_current(conn: psycopg.Connection) -> bool:
    try:
        row = conn.execute("SELECT version_num FROM tminus_version").fetchone()
    except psycopg.errors.UndefinedTable:
        return False
    if row and row[0] not in revisions():
        raise Refusal(f"This database (format {row[0]}) was written by a newer T-Minus. Upgrade to open it.")
    return row == (FORMAT,)


def _check_server(conn: psycopg.Connection) -> None:
    if conn.info.server_version < 150000:
        raise Refusal(f"T-Minus needs Postgres 15 or later, and this is {conn.info.server_version // 10000}.")
    try:
        conn.execute((FOLDER / "role.sql").read_bytes())
    except psycopg.errors.InsufficientPrivilege:
        raise Refusal(
            "The database user may not set up the role that keeps stores apart. Have an administrator run: "
            f'CREATE ROLE tminus_store; GRANT tminus_store TO "{conn.info.user}";'
        ) from None


def upgrade(address: str, to: str) -> None:
    from langgraph.checkpoint.postgres import PostgresSaver

    with psycopg.connect(address, autocommit=True, row_factory=dict_row) as conn:
        PostgresSaver(conn).setup()
    with engine(address).begin() as connection:
        connection.exec_driver_sql((FOLDER / "before.sql").read_text(), execution_options={"no_parameters": True})
        run(connection, to)
        connection.exec_driver_sql(after_upgrade(to), execution_options={"no_parameters": True})


def engine(address: str) -> "Engine":
    from sqlalchemy import NullPool, create_engine

    return create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(address), poolclass=NullPool)


def run(connection: "Connection", to: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, to)


def after_upgrade(to: str) -> str:
    return (FOLDER / "after.sql").read_text().replace("{format}", to)
