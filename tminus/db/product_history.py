"""Our own record of each product's price, and of when it was out of stock."""

from datetime import date, datetime, timedelta
from decimal import Decimal

from tminus.db.database import Tx
from tminus.domain.pricing import PRIOR_PRICE_DAYS


def record(tx: Tx) -> None:
    """Called after whatever changes a price or a stock count."""
    tx.run(
        """INSERT INTO product_history (product_id, at, price, in_stock)
           SELECT p.id, %s, p.price, p.on_hand > 0 FROM products p LEFT JOIN LATERAL (
               SELECT * FROM product_history WHERE product_id = p.id ORDER BY at DESC LIMIT 1) latest ON true
           WHERE (p.price, p.on_hand > 0) IS DISTINCT FROM (latest.price, latest.in_stock)
           ON CONFLICT (store_id, product_id, at) DO UPDATE SET price = excluded.price, in_stock = excluded.in_stock""",
        [tx.now],
    )


def stock_outs(tx: Tx) -> list[tuple[int, date, date]]:
    """Each product's spans with an empty shelf: the first day, and the day that it was back."""
    rows = tx.rows(
        """SELECT product_id, at, coalesce(until, %s) FROM (
               SELECT *, lead(at) OVER (PARTITION BY product_id ORDER BY at) AS until FROM product_history
               WHERE product_id NOT IN (SELECT bundle_id FROM bundle_parts)) spans
           WHERE NOT in_stock""",
        [tx.now],
    )
    return [(product_id, tx.store.day_of(at), tx.store.day_of(until)) for product_id, at, until in rows]


def lowest_recorded(tx: Tx, start: datetime) -> dict[int, Decimal]:
    """The lowest price that each product has shown since 30 days before `start`."""
    return dict(
        tx.rows(
            """SELECT product_id, min(price) FROM (
                   SELECT *, lead(at) OVER (PARTITION BY product_id ORDER BY at) AS until FROM product_history) spans
               WHERE coalesce(until > %s, true) AND price > 0 GROUP BY 1""",
            [start - timedelta(PRIOR_PRICE_DAYS)],
        )
    )


def prior_prices(tx: Tx, start: datetime) -> dict[int, Decimal]:
    """For the products whose price is known over the 30 days before `start`.

    Before our own record begins, the highest price paid on a day stands for that day's shelf price.
    """
    since = start - timedelta(PRIOR_PRICE_DAYS)
    rows = tx.rows(
        """WITH recorded AS (SELECT product_id, min(at) AS since FROM product_history WHERE price > 0 GROUP BY 1),
           paid AS (SELECT product_id, day, max(unit_price) AS price FROM order_lines JOIN sku_owners USING (sku_key)
                    WHERE day BETWEEN %(day)s - 180 AND %(today)s AND quantity > 0 AND unit_price > 0 GROUP BY 1, 2)
           SELECT r.product_id, min(price) FILTER (WHERE day >= %(day)s AND day < r.since::date)
           FROM recorded r LEFT JOIN paid USING (product_id)
           GROUP BY r.product_id, r.since HAVING r.since <= %(since)s OR min(day) <= %(day)s""",
        {"since": since, "day": tx.store.day_of(since), "today": tx.today - timedelta(1)},
    )
    recorded, currency = lowest_recorded(tx, start), tx.store.currency
    return {key: min(recorded[key], currency.round(paid or recorded[key])) for key, paid in rows if key in recorded}
