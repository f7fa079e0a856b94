"""The tables whose rows belong to a store, as the database itself lists them."""

from graphlib import TopologicalSorter

import psycopg

CHECKPOINT_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
"""LangGraph's. Their rows belong to the store that their thread's id starts with."""


def store_tables(conn: psycopg.Connection) -> list[str]:
    """Each after those that it refers to."""
    return _in_order(conn, "EXISTS (SELECT FROM pg_attribute WHERE attrelid = t.oid AND attname = 'store_id')")


def data_tables(conn: psycopg.Connection) -> list[str]:
    """Also those that have no `store_id`. Only the job queue and the schema's version are without row security."""
    return _in_order(conn, "t.relrowsecurity")


def _in_order(conn: psycopg.Connection, which: str) -> list[str]:
    refers_to = dict[str, list[str]](
        conn.execute(
            f"""SELECT t.relname::text,
                      array(SELECT confrelid::regclass::text FROM pg_constraint
                            WHERE conrelid = t.oid AND contype = 'f' AND confrelid <> t.oid)
               FROM pg_class t
               WHERE {which} AND t.relkind = 'r' AND t.relnamespace = current_schema()::regnamespace ORDER BY 1"""
        ).fetchall()
    )
    return [table for table in TopologicalSorter(refers_to).static_order() if table in refers_to]
