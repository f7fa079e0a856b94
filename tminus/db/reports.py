"""Figures for questions about a store: sums of its sales and stock, and searches of its customers and its log."""

from collections.abc import Collection
from datetime import date
from typing import Any, Literal

from psycopg.rows import dict_row

from tminus.db.database import Params, Tx

Row = dict[str, Any]
Grouping = Literal["total", "product", "tag", "supplier", "customer", "day", "week", "month", "weekday"]
Ranking = Literal["most_takings", "most_units", "fewest_units"]
Consent = Literal["given", "unknown", "refused"]

_BY_LINE = {
    "total": "'all'::text",
    "customer": "coalesce(customer, 'unknown')",
    "day": "day",
    "week": "date_trunc('week', day)::date",
    "month": "to_char(day, 'YYYY-MM')",
    "weekday": "to_char(day, 'ID FMDay')",
}
_BY_PRODUCT = {
    "product": "coalesce(p.sku, sku_key) AS sku, p.title",
    "tag": "unnest(coalesce(nullif(p.tags, '{}'), '{untagged}')) AS tag",
    "supplier": "coalesce(s.name, 'none') AS supplier",
}
_RANKED = {"most_takings": "takings DESC NULLS LAST, units DESC", "most_units": "units DESC", "fewest_units": "units"}
_LINES = """order_lines WHERE day BETWEEN %(first)s AND %(last)s AND day < %(today)s AND quantity <> 0
    AND (%(ids)s::bigint[] IS NULL OR sku_key IN (SELECT sku_key FROM products WHERE id = ANY(%(ids)s)))"""


def _rows(tx: Tx, sql: str, params: Params = None) -> list[Row]:
    # Planned for the values at hand, since most of each condition falls away.
    return tx.conn.cursor(row_factory=dict_row).execute(sql, params, prepare=False).fetchall()


def sales(
    tx: Tx,
    first: date,
    last: date,
    by: Grouping,
    rank: Ranking | None,
    ids: Collection[int] | None,
    skip: int,
    most: int,
) -> list[Row]:
    """Takings leave out the units that have no price, which are counted beside them."""
    sums = """sum(quantity) AS units, sum(quantity * unit_price) AS takings,
              coalesce(sum(quantity) FILTER (WHERE unit_price IS NULL), 0) AS units_without_price"""
    order = _RANKED[rank or "most_takings"]
    if by in _BY_LINE:
        sql = f"""SELECT "{by}", sum(units)::bigint AS units, sum(takings) AS takings,
                         sum(units_without_price)::bigint AS units_without_price, count(order_id) AS orders
                  FROM (SELECT {_BY_LINE[by]} AS "{by}", order_id, {sums} FROM {_LINES} GROUP BY 1, 2) by_order
                  GROUP BY 1 ORDER BY {f"{order}, 1" if rank or by == "customer" else 1}"""
    else:
        unsold = """UNION ALL SELECT sku_key, 0, 0, 0 FROM products
                    WHERE status = 'active' AND (%(ids)s::bigint[] IS NULL OR id = ANY(%(ids)s))"""
        sql = f"""SELECT {_BY_PRODUCT[by]}, sum(units)::bigint AS units, sum(takings) AS takings,
                         sum(units_without_price)::bigint AS units_without_price
                  FROM (SELECT sku_key, {sums} FROM {_LINES} GROUP BY 1 {unsold * (rank == "fewest_units")}) sold
                  LEFT JOIN (SELECT sku_key, product_id FROM sku_owners) owners USING (sku_key)
                  LEFT JOIN (SELECT id, sku, title, tags, supplier_id FROM products) p ON p.id = product_id
                  LEFT JOIN suppliers s ON s.id = p.supplier_id
                  GROUP BY {"1, 2" if by == "product" else 1} ORDER BY {order}, 1"""
    given = {"first": first, "last": last, "today": tx.today, "ids": ids if ids is None else list(ids)}
    return _rows(tx, f"{sql} OFFSET %(skip)s LIMIT %(most)s", given | {"skip": skip, "most": most})


def days_covered(tx: Tx, first: date, last: date) -> int:
    sql = """SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(
                 (SELECT range_agg(daterange(first_day, last_day, '[]')) FROM sales_spans)
                 * datemultirange(daterange(%s, %s, '[]')) * datemultirange(daterange(NULL, %s))) span"""
    return int(tx.value(sql, [first, last, tx.today]))


def tags(tx: Tx) -> list[Row]:
    return _rows(
        tx,
        """SELECT unnest(tags) AS tag, count(*) AS products, sum(on_hand) FILTER (WHERE on_hand >= 0) AS on_hand
           FROM products WHERE status <> 'archived' GROUP BY 1 ORDER BY 2 DESC, 1""",
    )


def stock_value(tx: Tx) -> list[Row]:
    return _rows(
        tx,
        """SELECT CASE WHEN grouping(s.name) = 1 THEN 'ALL SUPPLIERS' ELSE coalesce(s.name, 'none') END AS supplier,
                  count(*) AS products, sum(on_hand) AS units, sum(on_hand * c.cost) AS at_cost,
                  sum(on_hand * price) AS at_price, count(*) - count(c.cost) AS products_without_cost
           FROM products p JOIN product_costs c USING (id) LEFT JOIN suppliers s ON s.id = p.supplier_id
           WHERE on_hand > 0 AND status <> 'archived' AND p.id NOT IN (SELECT bundle_id FROM bundle_parts)
           GROUP BY ROLLUP (s.name) HAVING count(*) > 0 ORDER BY grouping(s.name) DESC, at_cost DESC NULLS LAST""",
    )


def other_stock(tx: Tx, ids: Collection[int], skip: int, most: int) -> list[Row]:
    return _rows(
        tx,
        """SELECT location, sku, title, o.on_hand, greatest(o.on_hand - keep, 0) AS spare
           FROM other_stock o JOIN products p ON p.id = product_id WHERE p.id = ANY(%s::bigint[])
           ORDER BY location, sku_key, p.id OFFSET %s LIMIT %s""",
        [list(ids), skip, most],
    )


def customers(tx: Tx, text: str, consent: Consent | None, skip: int, most: int) -> list[Row]:
    return _rows(
        tx,
        """SELECT email, name, external_id AS customer, consent, suppressed FROM customers
           WHERE strpos(lower(concat(email, ' ', name, ' ', external_id)), lower(%s)) > 0
             AND consent = coalesce(%s, consent) ORDER BY email OFFSET %s LIMIT %s""",
        [text, consent, skip, most],
    )


def customer_counts(tx: Tx) -> Row:
    return _rows(
        tx,
        """SELECT count(*) AS customers, count(*) FILTER (WHERE consent = 'refused') AS unsubscribed,
                  count(*) FILTER (WHERE consent = 'unknown') AS never_consented, count(suppressed) AS suppressed
           FROM customers""",
    )[0]


def audit_entries(tx: Tx, text: str, first: date | None, last: date | None, skip: int, most: int) -> list[Row]:
    return _rows(
        tx,
        """SELECT at, actor, text, proposal_id FROM audit
           WHERE strpos(lower(concat(actor, ' ', text, ' ', proposal_id, ' ', event_id)), lower(%s)) > 0
             AND (at AT TIME ZONE %s)::date BETWEEN %s AND %s ORDER BY id DESC OFFSET %s LIMIT %s""",
        [text, tx.store.timezone, first or date.min, last or date.max, skip, most],
    )
