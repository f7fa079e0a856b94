"""A store's data as rows for a spreadsheet. Products and sales have the columns that `import` reads."""

from collections.abc import Iterator, Sequence

from tminus.db.database import Tx
from tminus.db.orders import NUMBER
from tminus.domain.shopping.listing import Listing

_LISTING = ", ".join(f"nullif(typed ->> '{name}', '') AS {name}" for name in Listing.model_fields)
"""As the merchant set them. What the platform shows instead is left empty, so that it goes on following that."""
QUERIES = {
    "products": f"""
        SELECT sku, title, price, compare_at_price, cost, on_hand, s.name AS supplier, pack_size, min_order_qty,
               array_to_string(tags, ',') AS tags, status, type, supplier_sku, supplier_cost,
               (SELECT string_agg(part.sku || ' x ' || quantity, '; ' ORDER BY part.id)
                FROM bundle_parts b JOIN products part ON part.id = b.product_id WHERE bundle_id = p.id) AS contains,
               external_id AS id, {_LISTING},
               concat(trim_scale(price), '|', trim_scale(compare_at_price), '|', on_hand) AS as_exported
        FROM products p LEFT JOIN suppliers s ON s.id = p.supplier_id LEFT JOIN listings l ON l.product_id = p.id
        ORDER BY p.id""",
    "sales": """
        SELECT day AS date, coalesce(nullif(sku, ''), sku_key) AS sku, quantity,
               CASE WHEN price = round(price, %(decimals)s) THEN round(price, %(decimals)s) ELSE trim_scale(price) END
                   AS unit_price,
               CASE in_stock WHEN true THEN 'yes' WHEN false THEN 'no' END AS in_stock,
               CASE promoted WHEN true THEN 'yes' WHEN false THEN 'no' END AS promoted,
               CASE featured WHEN true THEN 'yes' WHEN false THEN 'no' END AS featured
        FROM (SELECT day, sku_key, sum(quantity) AS quantity, bool_and(in_stock) AS in_stock,
                     bool_or(promoted) AS promoted, bool_or(featured) AS featured,
                     round(sum(abs(quantity) * unit_price)
                           / nullif(sum(abs(quantity)) FILTER (WHERE unit_price IS NOT NULL), 0), 4) AS price
              FROM order_lines GROUP BY 1, 2) days
        LEFT JOIN sku_owners USING (sku_key) ORDER BY 1, sku_key""",
    "purchase-orders": f"""
        SELECT {NUMBER} AS number, s.name AS supplier, o.status, p.sku, l.quantity, l.unit_cost,
               l.received, o.expected_on, o.event_id AS event, o.imported_as
        FROM purchase_orders o JOIN suppliers s ON s.id = o.supplier_id
        JOIN purchase_order_lines l ON l.order_id = o.id JOIN products p ON p.id = l.product_id
        ORDER BY o.number, p.sku""",
    "mail": """
        SELECT address AS "to", kind, subject, status, detail
        FROM mails JOIN messages m ON m.id = message_id ORDER BY message_id, address""",
    "audit": "SELECT at, actor, action, text, event_id AS event, step, proposal_id AS proposal FROM audit ORDER BY id",
}


def rows(tx: Tx, name: str) -> Iterator[Sequence[object]]:
    """The header, then the rows, fetched as they are needed."""
    with tx.conn.cursor("export") as cursor:
        cursor.itersize = 10_000
        cursor.execute(QUERIES[name], {"decimals": -tx.store.currency.unit.adjusted()})
        yield [column.name for column in cursor.description or ()]
        yield from cursor
