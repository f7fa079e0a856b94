"""Writing imported products and stock counts."""

from typing import Literal

import polars as pl

from tminus.db.database import Tx
from tminus.db.product_matching import match_products, move_sales_to_new_skus
from tminus.db.shop.imports import listings
from tminus.db.staging import Written, add_suppliers, stage
from tminus.domain import words
from tminus.domain.catalogue import name_key
from tminus.domain.refusal import Refusal

Origin = Literal["merchant", "product export", "stock export"]

# Our own export notes each row's price, compare-at price and count. Where they come back unedited they are old
# figures, such as the price of a sale that has ended since, and change nothing.
_OLD_PRICE = "p.price IS NOT NULL AND concat(trim_scale(i.price)) = split_part(as_exported, '|', 1)"
_OLD_COMPARE_AT = "p.price IS NOT NULL AND concat(trim_scale(i.compare_at_price)) = split_part(as_exported, '|', 2)"
_OLD_COUNT = "p.on_hand IS NOT NULL AND concat(i.on_hand) = split_part(as_exported, '|', 3)"
_VALUES = {
    "sku": ("sku, sku_key", "i.sku, i.sku_key"),
    "title": ("title", "coalesce(i.title, nullif(i.sku, ''), i.id)"),
    "status": ("status", "coalesce(i.status, 'active')"),
    "price": ("price", f"CASE WHEN {_OLD_PRICE} THEN p.price ELSE i.price END"),
    "compare_at_price": (
        "compare_at_price",
        f"CASE WHEN {_OLD_COMPARE_AT} THEN p.compare_at_price ELSE nullif(i.compare_at_price, 0) END",
    ),
    "cost": ("cost", "nullif(i.cost, 0)"),
    "on_hand": (
        "on_hand, counted_on",
        f"""CASE WHEN {_OLD_COUNT} THEN p.on_hand ELSE i.on_hand END,
            CASE WHEN {_OLD_COUNT} THEN p.counted_on WHEN i.on_hand IS NOT NULL THEN %(today)s::date END""",
    ),
    "supplier": ("supplier_id", "(SELECT id FROM suppliers WHERE name_key = i.supplier_key)"),
    "pack_size": ("pack_size", "greatest(i.pack_size, 1)"),
    "min_order_qty": ("min_order_qty", "greatest(i.min_order_qty, 1)"),
    "tags": ("tags", "coalesce(string_to_array(i.tags, ','), '{}')"),
    "type": ("type", "i.type"),
    "supplier_sku": ("supplier_sku", "i.supplier_sku"),
    "supplier_cost": ("supplier_cost", "nullif(i.supplier_cost, 0)"),
    "id": ("external_id", "coalesce(i.id, p.external_id)"),
}
_OLD_KEYS = "coalesce(p.platform_keys, '{}')"
# What the merchant knows and a platform does not must survive that platform's next export.
_VALUES_FROM: dict[Origin, dict[str, tuple[str, str]]] = {
    "merchant": {},
    "product export": {
        "cost": ("cost", "coalesce(nullif(i.cost, 0), p.cost)"),
        "supplier_sku": ("supplier_sku", "coalesce(i.supplier_sku, p.supplier_sku)"),
        "type": ("type", "coalesce(i.type, p.type)"),
        "status": (
            "status",
            "CASE WHEN (p.status, i.status) = ('discontinued', 'active') THEN p.status ELSE i.status END",
        ),
        "platform_keys": ("platform_keys", f"jsonb_strip_nulls({_OLD_KEYS} || i.platform_keys)"),
    },
    "stock export": {
        "sku": ("sku, sku_key", "p.sku, p.sku_key"),
        "title": ("title", "p.title"),
        "platform_keys": (
            "platform_keys",
            f"""jsonb_strip_nulls(i.platform_keys || {_OLD_KEYS}
                                  || jsonb_build_object('location', i.platform_keys -> 'location'))""",
        ),
    },
}


def products(tx: Tx, frame: pl.DataFrame, origin: Origin = "merchant") -> Written:
    stage(tx, frame, "id", "title", "as_exported")
    if "supplier" in frame:
        add_suppliers(tx)
    match_products(tx, by_options="resaved" in frame)
    added = tx.run(
        """WITH new AS (
               INSERT INTO products (sku, sku_key, title, external_id, added_on)
               SELECT sku, sku_key, coalesce(title, nullif(sku, ''), id), id, %s
               FROM incoming WHERE product_id IS NULL ORDER BY "row"
               RETURNING id, sku_key, external_id)
           UPDATE incoming i SET product_id = new.id FROM new
           WHERE i.sku_key = new.sku_key AND i.id IS NOT DISTINCT FROM new.external_id""",
        [tx.today],
    )
    if origin != "stock export":
        move_sales_to_new_skus(tx, "incoming")
    given = [pair for name, pair in (_VALUES | _VALUES_FROM[origin]).items() if name in frame]
    columns, values = (", ".join(side) for side in zip(*given, strict=True))
    sql = f"UPDATE products p SET ({columns}) = ROW({values}) FROM incoming i WHERE p.id = i.product_id"
    tx.run(sql, {"today": tx.today})
    listings(tx, frame)
    if "contains" in frame:
        _bundles(tx)
    if "elsewhere" in frame:
        _stock_elsewhere(tx)
    notes = _vendors(tx) if "vendor" in frame else []
    if origin == "product export" and "platform_keys" in frame and "status" in frame:
        notes += _retire_variants(tx)
    return Written(added, len(frame) - added, notes + _about_skus(tx))


def _retire_variants(tx: Tx) -> list[str]:
    """An export has every variant of each handle. One that has gone must not come back by our next price file."""
    gone = tx.column(
        """UPDATE products SET status = 'archived', platform_keys = NULL
           WHERE platform_keys ->> 'handle' IN (SELECT platform_keys ->> 'handle' FROM incoming)
                 AND NOT EXISTS (SELECT FROM incoming WHERE product_id = products.id) RETURNING title"""
    )
    note = f"Archived, being no longer variants of their product: {words.some(sorted(gone))}."
    return [note] if gone else []


def _vendors(tx: Tx) -> list[str]:
    unsupplied = "FROM incoming i JOIN products p ON p.id = i.product_id WHERE p.supplier_id IS NULL"
    tx.run(
        f"""INSERT INTO suppliers (name, name_key) SELECT min(vendor), vendor_key {unsupplied} AND vendor IS NOT NULL
            GROUP BY 2 ORDER BY 2 ON CONFLICT DO NOTHING"""
    )
    taken = tx.run(
        """UPDATE products p SET supplier_id = s.id FROM incoming i JOIN suppliers s ON s.name_key = i.vendor_key
           WHERE p.id = i.product_id AND p.supplier_id IS NULL"""
    )
    note = (
        f"The vendor became the supplier of {words.count(taken, 'product')} that had none. "
        "A vendor may be a brand: check whom you order from."
    )
    return [note] if taken else []


def _about_skus(tx: Tx) -> list[str]:
    notes = []
    if without := tx.value("SELECT count(*) FROM incoming WHERE sku = ''"):
        notes.append(f"Without a SKU, so that sales find them by name or id: {words.count(without, 'variant')}.")
    if shared := tx.column(
        """SELECT min(sku) FROM products WHERE sku_key IN (SELECT sku_key FROM incoming)
           AND status NOT IN ('draft', 'archived') GROUP BY sku_key HAVING count(*) > 1 ORDER BY 1"""
    ):
        notes.append(
            "Shared by several active variants, of which the first gets all the sales: "
            f"{words.count(len(shared), 'SKU')} ({words.some(shared)})."
        )
    return notes


def _stock_elsewhere(tx: Tx) -> None:
    tx.run(
        """DELETE FROM other_stock s USING incoming i, jsonb_each_text(i.elsewhere) at
           WHERE s.product_id = i.product_id AND upper(s.location) = upper(at.key)
                 AND (at.value IS NULL OR s.location <> at.key);
           INSERT INTO other_stock (product_id, location, on_hand)
           SELECT product_id, at.key, at.value::integer FROM incoming, jsonb_each_text(elsewhere) at
           WHERE at.value IS NOT NULL ON CONFLICT (product_id, location) DO UPDATE SET on_hand = excluded.on_hand"""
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
    stage(tx, frame, "keep")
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
