"""Writing imported suppliers, customers and sales."""

from collections.abc import Iterable

import polars as pl

from tminus.db import erased
from tminus.db.database import Tx
from tminus.db.staging import Written, add_suppliers, stage
from tminus.db.terms import refuse_a_missing_rate
from tminus.domain import words
from tminus.domain.catalogue import name_key


def suppliers(tx: Tx, frame: pl.DataFrame) -> Written:
    stage(tx, frame)
    given = "".join(f", {name}" for name in frame.columns if name not in ("row", "supplier", "supplier_key"))
    added = add_suppliers(tx)
    tx.run(
        f"""UPDATE suppliers s SET (name{given}) = ROW(i.supplier{given.replace(", ", ", i.")})
            FROM incoming i WHERE s.name_key = i.supplier_key"""
    )
    refuse_a_missing_rate(tx)
    return Written(added, len(frame) - added)


def customers(tx: Tx, frame: pl.DataFrame) -> Written:
    """An opt-out always wins, and a blank changes nobody's consent."""
    offered, frame = len(frame), erased.without_them(tx, frame)
    stage(tx, frame)
    before = tx.value("SELECT count(*) FROM customers")
    name, external_id = (
        ("name" if "name" in frame else "NULL"),
        ("customer" if "customer" in frame else "NULL"),
    )
    accepts = "accepts_marketing" if "accepts_marketing" in frame else "NULL::boolean"
    tx.run(
        f"""INSERT INTO customers AS c (email, name, external_id, consent)
            SELECT email, {name}, {external_id},
                   CASE {accepts} WHEN true THEN 'given' WHEN false THEN 'refused' ELSE 'unknown' END
            FROM incoming
            ON CONFLICT (store_id, email) DO UPDATE SET
                name = coalesce(excluded.name, c.name),
                external_id = coalesce(excluded.external_id, c.external_id),
                consent = CASE WHEN c.consent = 'refused' OR excluded.consent = 'unknown' THEN c.consent
                               ELSE excluded.consent END"""
    )
    added = tx.value("SELECT count(*) FROM customers") - before
    left_out = f"Left out, since they were erased: {words.count(offered - len(frame), 'customer')}."
    return Written(added, len(frame) - added, [left_out] * (offered > len(frame)))


def sales(tx: Tx, frame: pl.DataFrame) -> Written:
    """Lines replace those stored for the same order, product and day, so overlapping files count once.

    A line without an order stands for the product's whole day, in the file and in the store alike.
    """
    stored = ("quantity", "sku_key", "unit_price", "order_id", "customer", "in_stock", "promoted", "featured")
    columns = [name for name in stored if name in frame]
    stage(tx, erased.unnamed(tx, frame).select("date", *columns))
    span = [frame["date"].min(), frame["date"].max()]
    tx.run("INSERT INTO sales_spans (first_day, last_day) VALUES (%s, %s) ON CONFLICT DO NOTHING", span)
    replaced = 0
    if tx.value("SELECT true FROM order_lines WHERE day BETWEEN %s AND %s LIMIT 1", span):
        tx.run("ANALYZE incoming")
        same_order = (
            "l.order_id IS NULL OR i.order_id IS NULL OR i.order_id = l.order_id" if "order_id" in frame else "true"
        )
        replaced = tx.run(
            f"""DELETE FROM order_lines l WHERE day BETWEEN %s AND %s AND EXISTS (
                    SELECT FROM incoming i WHERE (i.date, i.sku_key) = (l.day, l.sku_key) AND ({same_order}))""",
            span,
        )
    names = ", ".join(columns)
    tx.run(f"INSERT INTO order_lines (day, {names}) SELECT date, {names} FROM incoming")
    return Written(max(len(frame) - replaced, 0), min(replaced, len(frame)))


def void_orders(tx: Tx, order_ids: Iterable[str], days: tuple[str, str] | None = None) -> int:
    """Removes these orders' lines, and returns how many. `days` spares another source's orders of the same number."""
    orders = pl.DataFrame(
        {"order_id": pl.Series(order_ids if isinstance(order_ids, pl.Series) else list(order_ids), dtype=pl.String)}
    )
    if orders.is_empty():
        return 0
    stage(tx, orders)
    tx.run("ANALYZE incoming")
    sql = "DELETE FROM order_lines WHERE day BETWEEN %s AND %s AND order_id IN (SELECT order_id FROM incoming)"
    return tx.run(sql, days or ("-infinity", "infinity"))


def link_lines(tx: Tx) -> dict[str, str]:
    """Joins lines that go by `#` and an id, or by `?` and a name, to the one variant that has it.

    Returns the `sku_key` that each such key stands for.
    """
    variants = tx.rows("SELECT sku_key, external_id, title, status IN ('draft', 'archived') FROM products")
    named: dict[str, list[tuple[bool, str]]] = {}
    for sku_key, _, title, shelved in variants:
        named.setdefault(name_key(f"?{title}"), []).append((shelved, sku_key))
    known = {name_key(f"#{external_id}"): sku_key for sku_key, external_id, *_ in variants if external_id}
    for name, found in named.items():
        if len(likeliest := {sku_key for shelved, sku_key in found if shelved == min(found)[0]}) == 1:
            known[name] = likeliest.pop()
    own = {sku_key for sku_key, *_ in variants}
    known = {key: sku_key for key, sku_key in known.items() if key not in own}
    loose = "left(l.sku_key, 1) IN ('#', '?')"
    if keys := [key for key in tx.column(f"SELECT DISTINCT sku_key FROM order_lines l WHERE {loose}") if key in known]:
        tx.run(
            f"""UPDATE order_lines l SET sku_key = k.new FROM unnest(%s::text[], %s::text[]) AS k (old, new)
                WHERE {loose} AND l.sku_key = k.old""",
            [keys, [known[key] for key in keys]],
        )
    return known


def refresh_statistics(tx: Tx) -> None:
    """The embedded server seldom lives long enough for autovacuum, and plans made blind are far slower."""
    tables = "products, suppliers, customers, order_lines, customer_orders"
    tx.run(f"SET LOCAL ROLE NONE; ANALYZE {tables}; SET LOCAL ROLE tminus_store")
