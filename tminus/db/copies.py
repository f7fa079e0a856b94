"""Copying a store, so that an event can be rehearsed on its real data with nothing at stake."""

from datetime import datetime

import psycopg
from psycopg.sql import SQL, Identifier

from tminus.db.database import Database
from tminus.db.orders import OPEN
from tminus.db.tables import CHECKPOINT_TABLES, store_tables
from tminus.domain.catalogue import name_key
from tminus.domain.refusal import Conflict

_NEW_IDS = {"suppliers": ("supplier_id",), "products": ("product_id", "bundle_id"), "purchase_orders": ("order_id",)}
_COPIED = {
    "suppliers": "true",
    "products": "true",
    "bundle_parts": "true",
    "other_stock": "true",
    "stock_movements": "true",
    "product_history": "true",
    "order_lines": "true",
    "customer_orders": "true",
    "sales_spans": "true",
    "customers": "consent = 'given'",
    "purchase_orders": f"status IN {OPEN}",
    "purchase_order_lines": "order_id IN (SELECT old FROM new_purchase_orders)",
}
"""Each table, after those that it refers to, with the rows to take."""


def replace_copy(db: Database, store_id: int, name: str, now: datetime) -> tuple[int, int | None]:
    """Returns the id of the new copy, and that of the one it replaced."""
    with db.connection() as conn, conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        old = conn.execute("SELECT id FROM stores WHERE copy_of = %s", [store_id]).fetchone()
        if old:
            _delete(conn, old[0])
        made = conn.execute(
            """INSERT INTO stores (name, name_key, currency, timezone, rehearsal_now, settings, copy_of)
               SELECT %s, %s, currency, timezone, %s, settings || '{"restock_weeks": 0}', id FROM stores WHERE id = %s
               ON CONFLICT DO NOTHING RETURNING id""",
            [name, name_key(name), now, store_id],
        ).fetchone()
        if made is None:
            raise Conflict(f'There is already a store called "{name}".')
        for table, rows in _COPIED.items():
            _copy(conn, table, rows, store_id, made[0])
        # The copy has none of the sales, so nothing there would bring a marked-down price back.
        conn.execute(
            """UPDATE products p SET price = regular_price, compare_at_price = regular_compare_at
               FROM markdowns m JOIN new_products ON old = m.product_id WHERE p.id = new AND p.price = written_price"""
        )
        conn.execute(
            """UPDATE purchase_orders SET event_id = NULL, due_at = expected_on::timestamp AT TIME ZONE timezone
               FROM stores s WHERE s.id = store_id AND s.id = %s""",
            made,
        )
        conn.execute("ANALYZE products, customers, order_lines")
    return made[0], old[0] if old else None


def _copy(conn: psycopg.Connection, table: str, rows: str, source: int, target: int) -> None:
    values = {"store_id": f"{target:d}"}
    for referred, columns in _NEW_IDS.items():
        values |= {column: f"(SELECT new FROM new_{referred} WHERE old = t.{column})" for column in columns}
    if table == "order_lines":
        del values["order_id"]
    values["id"] = f"nextval(pg_get_serial_sequence('{table}', 'id'))"
    if table in _NEW_IDS:
        conn.execute(
            f"""CREATE TEMP TABLE new_{table} ON COMMIT DROP AS
                SELECT id AS old, {values["id"]} AS new
                FROM (SELECT id FROM {table} WHERE store_id = {source:d} AND {rows} ORDER BY id) ordered;
                CREATE INDEX ON new_{table} (old); ANALYZE new_{table}"""
        )
        values["id"] = f"(SELECT new FROM new_{table} WHERE old = t.id)"
    names = [column.name for column in conn.execute(f"SELECT * FROM {table} LIMIT 0").description or ()]
    selected = ", ".join(values.get(name, f't."{name}"') for name in names)
    conn.execute(
        f"INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT {selected} FROM {table} t "
        f"WHERE store_id = {source:d} AND {rows}"
    )


def _delete(conn: psycopg.Connection, store_id: int) -> None:
    for table in reversed(store_tables(conn)):
        conn.execute(SQL("DELETE FROM {} WHERE store_id = %s").format(Identifier(table)), [store_id])
    for table in CHECKPOINT_TABLES:
        conn.execute(f"DELETE FROM {table} WHERE split_part(thread_id, ':', 1) = %s", [str(store_id)])
    conn.execute("DELETE FROM stores WHERE id = %s", [store_id])
