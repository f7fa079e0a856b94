"""Writing imported tables. Each goes through a temporary table, since `COPY` refuses row-level security."""

from dataclasses import dataclass

import polars as pl

from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.refusal import Refusal

_TYPES = {
    **dict.fromkeys(("price", "compare_at_price", "cost", "unit_price", "min_order_value"), "numeric"),
    **dict.fromkeys(("row", "on_hand", "pack_size", "min_order_qty", "quantity", "lead_time_days"), "integer"),
    **dict.fromkeys(("in_stock", "accepts_marketing"), "boolean"),
    "date": "date",
}
_PRODUCT_VALUES = {
    "title": ("title", "coalesce(i.title, i.sku)"),
    "status": ("status", "coalesce(i.status, 'active')"),
    "price": ("price", "i.price"),
    "compare_at_price": ("compare_at_price", "nullif(i.compare_at_price, 0)"),
    "cost": ("cost", "nullif(i.cost, 0)"),
    "on_hand": ("on_hand, counted_on", "i.on_hand, CASE WHEN i.on_hand IS NOT NULL THEN %(today)s::date END"),
    "supplier": ("supplier_id", "(SELECT id FROM suppliers WHERE name_key = i.supplier_key)"),
    "pack_size": ("pack_size", "greatest(i.pack_size, 1)"),
    "min_order_qty": ("min_order_qty", "greatest(i.min_order_qty, 1)"),
    "tags": ("tags", "coalesce(string_to_array(i.tags, ','), '{}')"),
    "id": ("external_id", "coalesce(i.id, p.external_id)"),
}


@dataclass(frozen=True)
class Written:
    added: int
    updated: int


def _stage(tx: Tx, frame: pl.DataFrame) -> None:
    columns = ", ".join(f'"{name}" {_TYPES.get(name, "text")}' for name in frame.columns)
    tx.run(f"DROP TABLE IF EXISTS pg_temp.incoming; CREATE TEMP TABLE incoming ({columns}) ON COMMIT DROP")
    with tx.conn.cursor().copy("COPY incoming FROM STDIN (FORMAT csv)") as copy:
        for part in frame.iter_slices(50_000):
            copy.write(part.write_csv(include_header=False))


def suppliers(tx: Tx, frame: pl.DataFrame) -> Written:
    _stage(tx, frame)
    given = "".join(f", {name}" for name in ("email", "lead_time_days", "min_order_value") if name in frame)
    added = _add_suppliers(tx)
    tx.run(
        f"""UPDATE suppliers s SET (name{given}) = ROW(i.supplier{given.replace(", ", ", i.")})
            FROM incoming i WHERE s.name_key = i.supplier_key"""
    )
    return Written(added, len(frame) - added)


def _add_suppliers(tx: Tx) -> int:
    return tx.run(
        """INSERT INTO suppliers (name, name_key)
           SELECT min(supplier), supplier_key FROM incoming WHERE supplier IS NOT NULL GROUP BY 2 ORDER BY 2
           ON CONFLICT DO NOTHING"""
    )


def products(tx: Tx, frame: pl.DataFrame) -> Written:
    """A row is the product with its `id`, or else the one product with its SKU."""
    _stage(tx, frame if "id" in frame else frame.with_columns(id=pl.lit(None, pl.String)))
    if "supplier" in frame:
        _add_suppliers(tx)
    tx.run("ALTER TABLE incoming ADD product_id bigint; ANALYZE incoming")
    _match_products(tx)
    added = tx.run(
        """WITH new AS (
               INSERT INTO products (sku, sku_key, title, external_id)
               SELECT sku, sku_key, sku, id FROM incoming WHERE product_id IS NULL ORDER BY "row"
               RETURNING id, sku_key, external_id)
           UPDATE incoming i SET product_id = new.id FROM new
           WHERE i.sku_key = new.sku_key AND i.id IS NOT DISTINCT FROM new.external_id"""
    )
    given = [
        ("sku, sku_key", "i.sku, i.sku_key"),
        *(pair for name, pair in _PRODUCT_VALUES.items() if name in frame),
    ]
    columns, values = (", ".join(side) for side in zip(*given, strict=True))
    sql = f"UPDATE products p SET ({columns}) = ROW({values}) FROM incoming i WHERE p.id = i.product_id"
    tx.run(sql, {"today": tx.today})
    return Written(added, len(frame) - added)


def _match_products(tx: Tx) -> None:
    tx.run("UPDATE incoming i SET product_id = p.id FROM products p WHERE p.external_id = i.id")
    candidates = """
        SELECT i."row", i.sku, min(p.id) AS product_id, count(*) AS found
        FROM incoming i JOIN products p ON p.sku_key = i.sku_key AND (i.id IS NULL OR p.external_id IS NULL)
        WHERE i.product_id IS NULL AND NOT EXISTS (SELECT FROM incoming WHERE product_id = p.id) GROUP BY 1, 2"""
    for row, sku in tx.rows(f'SELECT "row", sku FROM ({candidates}) c WHERE found > 1 LIMIT 1'):
        raise Refusal(f'row {row}: several products have the SKU "{sku}". Add the id column, as the export has it.')
    tx.run(
        f"""UPDATE incoming i SET product_id = c.product_id
            FROM (SELECT product_id, min("row") AS "row" FROM ({candidates}) c GROUP BY 1) c WHERE c."row" = i."row" """
    )


def customers(tx: Tx, frame: pl.DataFrame) -> Written:
    """An opt-out always wins, and a blank changes nobody's consent."""
    _stage(tx, frame)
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
    return Written(added, len(frame) - added)


def sales(tx: Tx, frame: pl.DataFrame) -> Written:
    """Lines replace those stored for the same order, product and day, so overlapping files count once.

    A line without an order stands for the product's whole day, in the file and in the store alike.
    """
    columns = [
        name for name in ("quantity", "sku_key", "unit_price", "order_id", "customer", "in_stock") if name in frame
    ]
    _stage(tx, frame.select("date", *columns))
    span = [frame["date"].min(), frame["date"].max()]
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


def refresh_statistics(tx: Tx) -> None:
    """The embedded server seldom lives long enough for autovacuum, and plans made blind are far slower."""
    tx.run("SET LOCAL ROLE NONE; ANALYZE products, suppliers, customers, order_lines; SET LOCAL ROLE tminus_store")


def gaps(tx: Tx) -> list[str]:
    """What is missing for good plans."""
    total, *lacking = tx.rows(
        """SELECT count(*), count(*) - count(price), count(*) - count(cost), count(*) - count(on_hand),
                  count(*) - count(supplier_id)
           FROM products WHERE status = 'active'"""
    )[0]
    found = [] if total else ["There are no products yet."]
    consequences = (
        "Without a price, and so never discounted",
        "Without a cost, and so never ordered",
        "Without a stock count, and so never ordered",
        "Without a supplier, and so never ordered",
    )
    found += [f"{text}: {words.count(n, 'product')}." for text, n in zip(consequences, lacking, strict=True) if n]
    for column, text in (("lead_time_days", "a lead time"), ("email", "an email address")):
        if names := tx.column(f"SELECT name FROM suppliers WHERE {column} IS NULL ORDER BY name"):
            found.append(f"Suppliers without {text}: {words.some(names)}.")
    if not tx.value("SELECT true FROM order_lines LIMIT 1"):
        found.append("There is no sales history yet, so nothing can be forecast.")
    if not tx.value("SELECT true FROM customers WHERE consent = 'given' LIMIT 1"):
        found.append("No customer accepts marketing, so there will be no campaigns.")
    return found


def known_skus(tx: Tx) -> list[str]:
    return tx.column("SELECT DISTINCT sku_key FROM products")
