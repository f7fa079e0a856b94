"""Writing imported tables. Each goes through a temporary table, since `COPY` refuses row-level security."""

from dataclasses import dataclass

import polars as pl

from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.catalogue import name_key
from tminus.domain.refusal import Refusal

_TYPES = {
    **dict.fromkeys(("price", "compare_at_price", "cost", "unit_price", "min_order_value"), "numeric"),
    **dict.fromkeys(("supplier_cost", "exchange_rate", "freight", "free_freight_over"), "numeric"),
    **dict.fromkeys(("row", "on_hand", "pack_size", "min_order_qty", "quantity", "lead_time_days", "keep"), "integer"),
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
    "type": ("type", "i.type"),
    "supplier_sku": ("supplier_sku", "i.supplier_sku"),
    "supplier_cost": ("supplier_cost", "nullif(i.supplier_cost, 0)"),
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
    given = "".join(f", {name}" for name in frame.columns if name not in ("row", "supplier", "supplier_key"))
    added = _add_suppliers(tx)
    tx.run(
        f"""UPDATE suppliers s SET (name{given}) = ROW(i.supplier{given.replace(", ", ", i.")})
            FROM incoming i WHERE s.name_key = i.supplier_key"""
    )
    sql = "SELECT name, currency FROM suppliers WHERE currency <> %s AND exchange_rate IS NULL LIMIT 1"
    for name, currency in tx.rows(sql, [tx.store.currency_code]):
        raise Refusal(
            f"{name} is paid in {currency}, so it needs an exchange_rate: what one costs in {tx.store.currency_code}."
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
               INSERT INTO products (sku, sku_key, title, external_id, added_on)
               SELECT sku, sku_key, sku, id, %s FROM incoming WHERE product_id IS NULL ORDER BY "row"
               RETURNING id, sku_key, external_id)
           UPDATE incoming i SET product_id = new.id FROM new
           WHERE i.sku_key = new.sku_key AND i.id IS NOT DISTINCT FROM new.external_id""",
        [tx.today],
    )
    given = [
        ("sku, sku_key", "i.sku, i.sku_key"),
        *(pair for name, pair in _PRODUCT_VALUES.items() if name in frame),
    ]
    columns, values = (", ".join(side) for side in zip(*given, strict=True))
    sql = f"UPDATE products p SET ({columns}) = ROW({values}) FROM incoming i WHERE p.id = i.product_id"
    tx.run(sql, {"today": tx.today})
    if "contains" in frame:
        _bundles(tx)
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


def _bundles(tx: Tx) -> None:
    parts = """SELECT i."row", i.product_id AS bundle_id, part.key, part.value::integer AS quantity, o.product_id
               FROM incoming i, jsonb_each_text(i.contains::jsonb) part
               LEFT JOIN sku_owners o ON o.sku_key = part.key"""
    for row, sku in tx.rows(f'SELECT "row", key FROM ({parts}) p WHERE product_id IS NULL LIMIT 1'):
        raise Refusal(f'row {row}, column "contains": no product has the SKU "{sku}".')
    tx.run(
        f"""DELETE FROM bundle_parts WHERE bundle_id IN (SELECT product_id FROM incoming);
            INSERT INTO bundle_parts (bundle_id, product_id, quantity)
            SELECT bundle_id, product_id, quantity FROM ({parts}) p"""
    )
    nested = """SELECT sku FROM bundle_parts a JOIN bundle_parts b ON b.bundle_id = a.product_id
                JOIN products p ON p.id = a.product_id LIMIT 1"""
    for (sku,) in tx.rows(nested):
        raise Refusal(f"{sku} is a bundle, so another cannot hold it. List its parts there instead.")


def stock(tx: Tx, frame: pl.DataFrame) -> Written:
    """Counts by location. That of the location that sells is the product's own."""
    _stage(tx, frame if "keep" in frame else frame.with_columns(keep=pl.lit(None, pl.String)))
    sql = 'SELECT "row", i.sku FROM incoming i LEFT JOIN sku_owners USING (sku_key) WHERE product_id IS NULL LIMIT 1'
    for row, sku in tx.rows(sql):
        raise Refusal(f'row {row}: no product has the SKU "{sku}".')
    if tx.store.settings.main_location is None:
        places = words.some(frame["location"].unique(maintain_order=True).to_list())
        raise Refusal(f"it counts stock at {places}. Say which location sells: tminus settings main_location=NAME.")
    main = {"main": name_key(tx.store.settings.main_location), "today": tx.today}
    tx.run(
        """UPDATE products p SET on_hand = i.on_hand, counted_on = %(today)s
           FROM incoming i JOIN sku_owners USING (sku_key) WHERE p.id = product_id AND location_key = %(main)s""",
        main,
    )
    tx.run(
        """DELETE FROM other_stock s USING incoming i JOIN sku_owners o USING (sku_key)
           WHERE s.product_id = o.product_id AND upper(s.location) = upper(i.location)"""
    )
    tx.run(
        """INSERT INTO other_stock (product_id, location, on_hand, keep)
           SELECT product_id, location, on_hand, coalesce(keep, 0) FROM incoming JOIN sku_owners USING (sku_key)
           WHERE location_key <> %(main)s""",
        main,
    )
    return Written(0, len(frame))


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


def refresh_statistics(tx: Tx) -> None:
    """The embedded server seldom lives long enough for autovacuum, and plans made blind are far slower."""
    tx.run("SET LOCAL ROLE NONE; ANALYZE products, suppliers, customers, order_lines; SET LOCAL ROLE tminus_store")
