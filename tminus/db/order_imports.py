"""Writing purchase orders that were placed elsewhere and are still open."""

from datetime import timedelta

import polars as pl

from tminus.db import orders
from tminus.db.database import Tx
from tminus.db.staging import Written, add_suppliers, not_stocked, stage
from tminus.domain import words
from tminus.domain.refusal import Refusal


def purchase_orders(tx: Tx, frame: pl.DataFrame) -> Written:
    """An order is known again by its supplier and the number that the file gives it."""
    stage(tx, frame, "supplier", "supplier_key", "received", "unit_cost", "expected_on", "status")
    add_suppliers(tx)
    tx.run(
        """ALTER TABLE incoming ADD product_id bigint, ADD supplier_id bigint; ANALYZE incoming;
           UPDATE incoming i SET product_id = o.product_id FROM sku_owners o WHERE o.sku_key = i.sku_key;
           UPDATE incoming i SET product_id = p.id FROM products p
           WHERE product_id IS NULL AND upper(p.supplier_sku) = i.sku_key;
           UPDATE incoming i SET unit_cost = coalesce(unit_cost, p.cost, 0),
                  supplier_id = coalesce((SELECT id FROM suppliers WHERE name_key = supplier_key), p.supplier_id)
           FROM products p WHERE p.id = i.product_id"""
    )
    unknown = tx.column("DELETE FROM incoming WHERE product_id IS NULL RETURNING sku")
    if len(unknown) == len(frame):
        raise Refusal(f'row {frame["row"][0]}: no product has the SKU "{frame["sku"][0]}". Import the products first.')
    for row, sku in tx.rows('SELECT "row", sku FROM incoming WHERE supplier_id IS NULL LIMIT 1'):
        raise Refusal(f"row {row}: neither the file nor {sku} has a supplier. Add a column supplier, or --supplier.")
    rows = {"added": 0, "known": 0, "finished": 0, "late": 0, "undated": 0}
    for number, supplier_id, lines, status, expected_on, lead_days in tx.rows(
        """SELECT number, supplier_id, count(*),
                  CASE WHEN bool_or(coalesce(status, 'open') = 'open' AND coalesce(received, 0) < quantity) THEN 'open'
                       WHEN bool_and(status = 'cancelled') THEN 'cancelled' ELSE 'received' END,
                  max(expected_on), min(lead_time_days)
           FROM incoming JOIN suppliers s ON s.id = supplier_id GROUP BY 1, 2 ORDER BY min("row")"""
    ):
        order = {"number": number, "supplier": supplier_id}
        sql = "SELECT id FROM purchase_orders WHERE (imported_as, supplier_id) = (%(number)s, %(supplier)s)"
        order_id = tx.value(sql, order)
        if order_id is None and _is_ours(tx, order):
            rows["known"] += lines
            continue
        if order_id is None and status != "open":
            rows["finished"] += lines
            continue
        rows["known" if order_id else "added"] += lines
        if order_id is None:
            rows["undated"] += expected_on is None
            days = tx.store.settings.assumed_lead_days if lead_days is None else lead_days
            expected_on = expected_on or tx.today + timedelta(days)
            order_id = tx.value(
                """INSERT INTO purchase_orders
                       (number, imported_as, supplier_id, total, promised_on, expected_on, status)
                   VALUES (%(next)s, %(number)s, %(supplier)s, 0, %(day)s, %(day)s, 'sent') RETURNING id""",
                order | {"next": orders.last_number(tx) + 1, "day": expected_on},
            )
        placed = orders.by_id(tx, order_id)
        if placed.status not in orders.OPEN:
            continue
        if status == "open":
            # An order that is overdue would be taken as counted in the stock, and the file says that it is not.
            rows["late"] += (expected_on or placed.expected_on) < tx.today
            orders.expect(tx, order_id, max(expected_on or placed.expected_on, tx.today))
        if status != "cancelled":
            _set_lines(tx, order | {"id": order_id})
        if status != "open":
            orders.close(tx, order_id, status)
    counts = {
        "Left out as received, closed, cancelled or drafts": (rows["finished"], "row"),
        "Overdue, and now expected today": (rows["late"], "order"),
        "Without a date, and so expected after the supplier's lead time": (rows["undated"], "order"),
    }
    notes = [f"{text}: {words.count(*count)}." for text, count in counts.items() if count[0]]
    return Written(rows["added"], rows["known"], notes + not_stocked(unknown))


_OF_ORDER = "FROM incoming WHERE (number, supplier_id) = (%(number)s, %(supplier)s)"


def _is_ours(tx: Tx, order: dict[str, object]) -> bool:
    """Whether this is T-Minus's own export of an order: its number, supplier and lines."""
    return bool(
        tx.value(
            f"""SELECT true FROM purchase_orders o WHERE ({orders.NUMBER}, supplier_id) = (%(number)s, %(supplier)s)
                AND NOT EXISTS (SELECT product_id, quantity {_OF_ORDER}
                                EXCEPT SELECT product_id, quantity FROM purchase_order_lines WHERE order_id = o.id)""",
            order,
        )
    )


def _set_lines(tx: Tx, order: dict[str, object]) -> None:
    """What was booked in here stays booked in, whatever the file says."""
    still_wanted = f"{_OF_ORDER} AND status IS DISTINCT FROM 'cancelled'"
    tx.run(
        f"""WITH dropped AS (
                DELETE FROM purchase_order_lines WHERE order_id = %(id)s AND received = 0
                AND product_id NOT IN (SELECT product_id {still_wanted}))
            INSERT INTO purchase_order_lines AS l (order_id, product_id, quantity, received, unit_cost)
            SELECT %(id)s, product_id, sum(quantity),
                   sum(CASE WHEN status = 'closed' THEN quantity ELSE least(coalesce(received, 0), quantity) END),
                   max(unit_cost)
            {still_wanted} GROUP BY product_id
            ON CONFLICT (order_id, product_id) DO UPDATE SET quantity = greatest(excluded.quantity, l.received),
                received = greatest(excluded.received, l.received), unit_cost = excluded.unit_cost""",
        order,
    )
    tx.run(
        """UPDATE purchase_orders SET (total, status) = (
               SELECT round(sum(quantity * unit_cost), %(decimals)s),
                      CASE WHEN sum(received) > 0 THEN 'part_received' ELSE 'sent' END
               FROM purchase_order_lines WHERE order_id = %(id)s) WHERE id = %(id)s""",
        order | {"decimals": -tx.store.currency.unit.adjusted()},
    )
