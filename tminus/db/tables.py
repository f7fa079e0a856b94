"""The tables whose rows belong to a store, as the database itself lists them."""

from graphlib import TopologicalSorter

import psycopg


def store_tables(conn: psycopg.Connection) -> list[str]:
    """Each after those that it refers to."""
    refers_to = dict[str, list[str]](
        conn.execute(
            """SELECT t.relname::text,
                      array(SELECT confrelid::regclass::text FROM pg_constraint
                            WHERE conrelid = t.oid AND contype = 'f' AND confrelid <> t.oid)
               FROM pg_class t JOIN pg_attribute a ON a.attrelid = t.oid AND a.attname = 'store_id'
               WHERE t.relkind = 'r' AND t.relnamespace = current_schema()::regnamespace ORDER BY 1"""
        ).fetchall()
    )
    return [table for table in TopologicalSorter(refers_to).static_order() if table in refers_to]
