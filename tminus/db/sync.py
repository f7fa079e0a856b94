"""Writing what a platform says about its variants."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from tminus.db.database import Tx
from tminus.db.product_matching import move_sales_to_new_skus
from tminus.domain.catalogue import name_key


@dataclass(frozen=True)
class Listed:
    """A variant, apart from its price and stock, which `mirrors` takes in."""

    variant_id: str
    sku: str
    title: str
    status: str
    type: str | None
    cost: Decimal | None
    tags: Sequence[str]
    vendor: str | None


def save_variants(tx: Tx, variants: Sequence[Listed]) -> dict[str, int]:
    """Returns each one's product. A product that came from a file is recognised by its SKU."""
    tx.run(
        """DROP TABLE IF EXISTS pg_temp.listed; CREATE TEMP TABLE listed (
               variant_id text PRIMARY KEY, sku text, sku_key text, title text, status text, type text, cost numeric,
               tags text[], vendor text, vendor_key text, product_id bigint) ON COMMIT DROP"""
    )
    with tx.conn.cursor().copy("COPY listed FROM STDIN") as copy:
        for each in {each.variant_id: each for each in variants}.values():
            key, vendor = name_key(each.sku or f"#{each.variant_id}"), each.vendor
            details = (each.title, each.status, each.type, each.cost or None, list(each.tags))
            copy.write_row((each.variant_id, each.sku, key, *details, vendor, vendor and name_key(vendor), None))
    tx.run(
        """ANALYZE listed;
           UPDATE listed l SET product_id = m.product_id FROM mirrors m WHERE m.variant_id = l.variant_id;

           WITH theirs AS (SELECT variant_id, sku_key, row_number() OVER (PARTITION BY sku_key ORDER BY title) AS n
                           FROM listed WHERE product_id IS NULL),
                ours AS (SELECT id, sku_key, row_number() OVER (PARTITION BY sku_key ORDER BY title) AS n
                         FROM products p WHERE sku_key IN (SELECT sku_key FROM theirs)
                           AND NOT EXISTS (SELECT FROM mirrors
                                           WHERE product_id = p.id AND variant_id IS NOT NULL AND NOT gone))
           UPDATE listed l SET product_id = ours.id FROM theirs JOIN ours USING (sku_key, n)
           WHERE l.variant_id = theirs.variant_id"""
    )
    tx.run(
        """WITH new AS (INSERT INTO products (sku, sku_key, title, external_id, added_on)
                        SELECT sku, sku_key, title, variant_id, %s FROM listed WHERE product_id IS NULL
                        ON CONFLICT (store_id, external_id) DO UPDATE SET sku = excluded.sku RETURNING id, external_id)
           UPDATE listed SET product_id = new.id FROM new WHERE variant_id = new.external_id""",
        [tx.today],
    )
    move_sales_to_new_skus(tx, "listed")
    tx.run(
        """INSERT INTO suppliers (name, name_key)
           SELECT min(vendor), vendor_key FROM listed JOIN products p ON p.id = product_id
           WHERE vendor IS NOT NULL AND supplier_id IS NULL GROUP BY 2 ON CONFLICT DO NOTHING;

           UPDATE products p SET sku = l.sku, sku_key = l.sku_key, title = l.title, tags = l.tags,
               status = CASE WHEN (p.status, l.status) = ('discontinued', 'active') THEN p.status ELSE l.status END,
               type = coalesce(l.type, p.type), cost = coalesce(l.cost, p.cost),
               supplier_id = coalesce(p.supplier_id, (SELECT id FROM suppliers WHERE name_key = vendor_key))
           FROM listed l WHERE p.id = product_id;

           INSERT INTO mirrors (product_id, variant_id, price, compare_at)
           SELECT p.id, variant_id, price, compare_at_price FROM listed JOIN products p ON p.id = product_id
           ON CONFLICT (product_id) DO UPDATE SET variant_id = excluded.variant_id, gone = false"""
    )
    return dict(tx.rows("SELECT variant_id, product_id FROM listed"))


def counts(tx: Tx, product_ids: Collection[int]) -> dict[int, int]:
    """What the platform last showed of each."""
    sql = "SELECT product_id, on_hand FROM mirrors WHERE product_id = ANY(%s::bigint[]) AND on_hand IS NOT NULL"
    return dict(tx.rows(sql, [list(product_ids)]))


def archive(tx: Tx, product_ids: Collection[int]) -> None:
    """Those that the platform no longer has."""
    tx.run("UPDATE products SET status = 'archived' WHERE id = ANY(%s::bigint[])", [list(product_ids)])
    tx.run("UPDATE mirrors SET gone = true WHERE product_id = ANY(%s::bigint[])", [list(product_ids)])


def not_among(tx: Tx, product_ids: Collection[int]) -> list[int]:
    sql = "SELECT product_id FROM mirrors WHERE NOT gone EXCEPT SELECT unnest(%s::bigint[])"
    return tx.column(sql, [list(product_ids)])


def sku_keys(tx: Tx) -> dict[str, str]:
    return dict(tx.rows("SELECT variant_id, sku_key FROM mirrors JOIN products ON id = product_id"))


def is_current(tx: Tx, first_sale: date) -> None:
    """Every count is today's, and a day without an order is a day that sold nothing."""
    tx.run(
        """UPDATE products SET counted_on = %(today)s
           WHERE counted_on < %(today)s AND id IN (SELECT product_id FROM mirrors)""",
        {"today": tx.today},
    )
    span = [first_sale, tx.today]
    tx.run("DELETE FROM sales_spans WHERE first_day >= %s AND last_day <= %s", span)
    tx.run("INSERT INTO sales_spans (first_day, last_day) VALUES (%s, %s)", span)


def variants_on_sale(tx: Tx, event_id: str) -> list[str]:
    return tx.column(
        """SELECT DISTINCT variant_id FROM sales JOIN sale_prices ON sale_id = id JOIN mirrors USING (product_id)
           WHERE event_id = %s AND status IN ('scheduled', 'running') AND state = 'on' AND NOT gone ORDER BY 1""",
        [event_id],
    )
