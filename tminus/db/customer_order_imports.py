"""Writing customers' orders, from a file or from the platform."""

import polars as pl

from tminus.db import erased
from tminus.db.database import Tx
from tminus.db.staging import stage
from tminus.domain.customer_orders import LONGEST_NUMBER


def save_orders(tx: Tx, frame: pl.DataFrame, from_file: bool) -> None:
    """A row for each `order_id` and `date`, with `parcels` as JSON: a carrier, a number and a link for each.

    A file changes only what it speaks of, and never what the platform has said, which would not say it again.
    """
    frame = erased.without_them(tx, frame)
    if frame.is_empty():
        return
    stage(tx, frame, "number", "customer", "email", "shipped_on", "parcels")
    # Nothing is carried over to another buyer.
    kept = """excluded.imported_on IS NOT NULL
              AND coalesce(excluded.email = o.email, excluded.customer = o.customer, true)"""
    columns = ("customer", "email", "shipped_on", "parcels")
    merged = "".join(f"{name} = coalesce(excluded.{name}, CASE WHEN {kept} THEN o.{name} END), " for name in columns)
    says_nothing = f"excluded.state = 'unknown' AND {kept}"
    # Looking for a conflict costs as much again as the insert, and a first import has none.
    overlaps = tx.value(
        "SELECT true FROM customer_orders WHERE placed_on BETWEEN %s AND %s LIMIT 1",
        [frame["date"].min(), frame["date"].max()],
    )
    on_conflict = f"""ON CONFLICT (store_id, number_key, placed_on, sold_as) DO UPDATE SET {merged}
        state = CASE WHEN {says_nothing} THEN o.state ELSE excluded.state END,
        imported_on = CASE WHEN {says_nothing} THEN o.imported_on ELSE excluded.imported_on END
        WHERE o.imported_on IS NOT NULL OR excluded.imported_on IS NULL"""
    tx.run(
        f"""INSERT INTO customer_orders AS o (store_id, number_key, number, sold_as, placed_on, customer, email, state,
                                              shipped_on, parcels, imported_on)
            SELECT %s, order_key(coalesce(number, order_id)), coalesce(number, order_id), order_id, date, customer,
                   coalesce(email, CASE WHEN strpos(customer, '@') > 0 THEN lower(customer) END), state,
                   shipped_on::date, parcels::jsonb, %s::date
            FROM incoming WHERE greatest(length(order_id), length(number)) <= {LONGEST_NUMBER}
            {on_conflict if overlaps else ""}""",
        [tx.store.id, tx.today if from_file else None],
    )
