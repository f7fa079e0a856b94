"""Every table's rows, out of a database and into one. It needs no superuser, and no program of the server's version."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

import psycopg
from psycopg.sql import SQL, Composed, Identifier

from tminus.db import migrate
from tminus.db.tables import CHECKPOINT_TABLES, data_tables

Columns = Mapping[str, Sequence[str]]
Opener = Callable[[str], IO[bytes]]
"""Gives a table's file."""

_CHUNK = 2**20
_SCRATCH = "tminus_restoring"


def columns(conn: psycopg.Connection) -> dict[str, list[str]]:
    """By table, each after those that it refers to."""
    sql = """SELECT attname::text FROM pg_attribute WHERE attrelid = quote_ident(%s)::regclass
             AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum"""
    return {table: [name for (name,) in conn.execute(sql, [table])] for table in data_tables(conn)}


def sequences(conn: psycopg.Connection) -> dict[str, int]:
    sql = """SELECT s.relname::text, pg_sequence_last_value(s.oid) FROM pg_class s
             JOIN pg_depend ON objid = s.oid AND classid = 'pg_class'::regclass JOIN pg_class t ON t.oid = refobjid
             WHERE s.relkind = 'S' AND t.relrowsecurity AND t.relnamespace = current_schema()::regnamespace"""
    return {name: last for name, last in conn.execute(sql) if last is not None}


def format_of(conn: psycopg.Connection) -> str:
    return str(conn.execute("SELECT version_num FROM tminus_version").fetchall()[0][0])


def _copy(table: str, names: Sequence[str], direction: str) -> Composed:
    listed = SQL(", ").join(map(Identifier, names))
    return SQL(f"COPY {{}} ({{}}) {direction} (ENCODING 'UTF8')").format(Identifier(table), listed)


def dump(conn: psycopg.Connection, tables: Columns, open_file: Opener) -> None:
    for table, names in tables.items():
        with open_file(table) as out, conn.cursor().copy(_copy(table, names, "TO STDOUT")) as rows:
            chunk = bytearray()
            for row in rows:
                chunk += row
                if len(chunk) > _CHUNK:
                    out.write(chunk)
                    chunk.clear()
            out.write(chunk)


def load(conn: psycopg.Connection, tables: Columns, last_values: Mapping[str, int], open_file: Opener) -> None:
    """In place of the rows that are there."""
    ours = [table for table in data_tables(conn) if table in tables]
    conn.execute("SET CONSTRAINTS ALL IMMEDIATE")
    for table in reversed(ours):
        conn.execute(SQL("DELETE FROM {}").format(Identifier(table)))
    for table in ours:
        # Foreign keys are still checked. Triggers guard new writes, and these rows have passed them once.
        conn.execute(SQL("ALTER TABLE {} DISABLE TRIGGER USER").format(Identifier(table)))
        with open_file(table) as source, conn.cursor().copy(_copy(table, tables[table], "FROM STDIN")) as rows:
            while chunk := source.read(_CHUNK):
                rows.write(chunk)
        conn.execute(SQL("ALTER TABLE {0} ENABLE TRIGGER USER; ANALYZE {0}").format(Identifier(table)))
    for name, last in last_values.items():
        conn.execute("SELECT setval(to_regclass(quote_ident(%s)), %s)", [name, last])


def reseal(conn: psycopg.Connection, again: Callable[[bytes], bytes]) -> None:
    """Whatever is encrypted is in a column called `sealed`."""
    for table in (table for table, names in columns(conn).items() if "sealed" in names):
        found = conn.execute(
            SQL("SELECT ctid::text, sealed FROM {} WHERE sealed IS NOT NULL").format(Identifier(table))
        )
        conn.cursor().executemany(
            SQL("UPDATE {} SET sealed = %s WHERE ctid = %s::tid").format(Identifier(table)),
            [(again(sealed), place) for place, sealed in found],
        )


@contextmanager
def upgraded(address: str, old: str, fill: Callable[[psycopg.Connection], object]) -> Iterator[psycopg.Connection]:
    """Tables of an older format, filled and then taken through the migrations, in a schema that is never committed."""
    with migrate.engine(address).connect() as connection, connection.begin() as never:
        conn = connection.connection.driver_connection
        assert isinstance(conn, psycopg.Connection)
        home = conn.execute("SELECT current_schema()").fetchall()[0][0]
        conn.execute(f"CREATE SCHEMA {_SCRATCH}; SET LOCAL search_path = {_SCRATCH}; SET LOCAL DateStyle = 'ISO'")
        for table in CHECKPOINT_TABLES:
            conn.execute(
                SQL("CREATE TABLE {} (LIKE {} INCLUDING ALL)").format(Identifier(table), Identifier(home, table))
            )
        migrate.run(connection, old)
        fill(conn)
        migrate.run(connection, "head")
        yield conn
        never.rollback()
