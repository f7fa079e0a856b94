"""Writing a supplier's price list."""

import polars as pl

from tminus.db.database import Tx
from tminus.db.staging import Written, add_suppliers, not_stocked, stage
from tminus.domain import words
from tminus.domain.refusal import Refusal


def prices(tx: Tx, frame: pl.DataFrame) -> Written:
    """Never a selling price or a title, and an empty cell changes nothing."""
    terms = ("cost", "supplier_cost", "currency", "pack_size", "min_order_qty")
    stage(tx, frame, "supplier", "supplier_key", "sku", "supplier_sku", "title", *terms)
    add_suppliers(tx)
    # A supplier lists far more than a shop stocks, so only a store without a catalogue takes all of it.
    added = tx.run(
        """INSERT INTO products (sku, sku_key, title, added_on)
           SELECT code, code_key, coalesce(title, code), %s FROM incoming
           WHERE NOT EXISTS (SELECT FROM products) ORDER BY "row" """,
        [tx.today],
    )
    tx.run(
        """ANALYZE incoming; DROP TABLE IF EXISTS pg_temp.matched;
           CREATE TEMP TABLE matched ON COMMIT DROP AS
           WITH listed AS (SELECT i.*, s.id AS named FROM incoming i LEFT JOIN suppliers s ON s.name_key = supplier_key)
           SELECT DISTINCT ON (product_id) * FROM (
               SELECT 1 AS rank, p.id AS product_id, coalesce(named, supplier_id) AS supplier_id, i.*
               FROM listed i JOIN products p ON p.sku_key = i.code_key
               -- A supplier's own code may by chance be our SKU for something else.
               WHERE i.sku IS NOT NULL OR (p.supplier_sku IS NULL AND coalesce(named = supplier_id, true) AND code_key
                     NOT IN (SELECT upper(supplier_sku) FROM products WHERE supplier_sku IS NOT NULL))
               UNION ALL
               SELECT 2, p.id, coalesce(named, supplier_id), i.*
               FROM listed i JOIN products p ON upper(p.supplier_sku) = upper(coalesce(i.supplier_sku, i.code))
               WHERE coalesce(named = supplier_id, true)
                     AND (i.sku IS NULL OR code_key NOT IN (SELECT sku_key FROM products))) found
           ORDER BY product_id, rank, "row" """
    )
    own = {"currency": tx.store.currency_code}
    paid_in = "coalesce((SELECT currency FROM suppliers WHERE id = m.supplier_id), %(currency)s)"
    for row, theirs, ours in tx.rows(
        f'SELECT "row", currency, {paid_in} FROM matched m WHERE currency <> {paid_in} LIMIT 1', own
    ):
        raise Refusal(
            f'row {row}, column "currency": it is in {theirs}, and its supplier is paid in {ours}. '
            "Import the supplier's currency and exchange_rate first."
        )
    moved = tx.column(
        """SELECT p.sku FROM matched m JOIN products p ON p.id = product_id
           WHERE p.supplier_id <> m.supplier_id ORDER BY 1"""
    )
    foreign, cost = f"{paid_in} <> %(currency)s", "nullif(coalesce(m.supplier_cost, m.cost), 0)"
    tx.run(
        f"""UPDATE products p SET
                cost = CASE WHEN {foreign} THEN p.cost ELSE coalesce({cost}, p.cost) END,
                supplier_cost = CASE WHEN {foreign} THEN coalesce({cost}, p.supplier_cost) ELSE p.supplier_cost END,
                supplier_id = m.supplier_id,
                supplier_sku = coalesce(m.supplier_sku, p.supplier_sku),
                pack_size = coalesce(nullif(m.pack_size, 0), p.pack_size),
                min_order_qty = coalesce(nullif(m.min_order_qty, 0), p.min_order_qty)
            FROM matched m WHERE p.id = m.product_id""",
        own,
    )
    unknown = tx.column('SELECT code FROM incoming i WHERE NOT EXISTS (SELECT FROM matched WHERE "row" = i."row")')
    notes = ["Its prices are what you pay. No selling price was changed."]
    if "cost" not in frame and "supplier_cost" not in frame:
        notes = ['No column was taken for the cost. Say which with --map "Their column=cost".']
    if moved:
        notes.append(f"Moved from another supplier: {words.count(len(moved), 'product')} ({words.some(moved)}).")
    return Written(added, len(frame) - added - len(unknown), notes + not_stocked(unknown))
