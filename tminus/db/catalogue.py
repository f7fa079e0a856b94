"""Reading products, bundles and suppliers. A price here is the regular one, even in mid-sale."""

from collections.abc import Collection

from tminus.db.database import Tx, as_json
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.catalogue import Part, Product, Supplier, name_key
from tminus.domain.refusal import NotFound, Refusal, did_you_mean

_PRODUCTS = """
    SELECT p.id, p.sku, p.title,
           CASE WHEN p.price = m.written_price THEN m.regular_price ELSE p.price END,
           CASE WHEN m.product_id IS NOT NULL AND p.compare_at_price IS NOT DISTINCT FROM m.written_compare_at
                THEN m.regular_compare_at ELSE p.compare_at_price END,
           p.price,
           coalesce(c.cost, (SELECT sum(quantity * part.cost)
                             FROM bundle_parts JOIN product_costs part ON part.id = product_id
                             WHERE bundle_id = p.id HAVING count(part.cost) = count(*))),
           p.on_hand, p.counted_on, p.supplier_id, p.supplier_sku, p.supplier_cost, p.pack_size, p.min_order_qty,
           p.tags, p.status, p.type, p.added_on
    FROM products p JOIN product_costs c USING (id) LEFT JOIN markdowns m ON m.product_id = p.id"""
SUPPLIERS = """SELECT id, name, email, lead_time_days, min_order_value,
                       currency, exchange_rate, freight, free_freight_over
                FROM suppliers s"""


def _products(tx: Tx, where: str, **values: object) -> list[Product]:
    sql = f"{_PRODUCTS} WHERE {where} ORDER BY p.id"
    return [Product(*row) for row in tx.rows(sql, values)]


def products(tx: Tx) -> list[Product]:
    """All of them, whatever their status, by id."""
    return _products(tx, "true")


def by_id(tx: Tx, ids: Collection[int]) -> dict[int, Product]:
    return {product.id: product for product in _products(tx, "p.id = ANY(%(ids)s::bigint[])", ids=list(ids))}


def named(tx: Tx, name: str) -> Product:
    """By its SKU, or as `#id`."""
    found = _products(tx, "p.sku_key = %(key)s", key=name_key(name))
    if not found and name.startswith("#") and name[1:].isdecimal() and len(name) < 18:
        found = list(by_id(tx, [int(name[1:])]).values())
    if not found:
        raise _no_such(tx, name)
    if len(found) > 1:
        choices = " or ".join(f"#{product.id} ({product.title})" for product in found)
        raise Refusal(f'Several products have the SKU "{name}". Name one as {choices}.')
    return found[0]


def ids_with_sku(tx: Tx, sku: str) -> list[int]:
    return tx.column("SELECT id FROM products WHERE sku_key = %s AND sku_key <> ''", [name_key(sku)])


def refuse_unknown(tx: Tx, sku_keys: Collection[str]) -> None:
    for key in tx.column("SELECT unnest(%s::text[]) EXCEPT SELECT sku_key FROM products ORDER BY 1", [list(sku_keys)]):
        raise _no_such(tx, key)


def _no_such(tx: Tx, sku: str) -> NotFound:
    return NotFound(f'No product has the SKU "{sku}".{did_you_mean(sku, tx.column("SELECT sku FROM products"))}')


def parts(tx: Tx) -> list[Part]:
    return tx.all(Part, "SELECT bundle_id, product_id, quantity FROM bundle_parts ORDER BY 1, 2")


def tags(tx: Tx) -> list[str]:
    return tx.column("SELECT DISTINCT unnest(tags) FROM products WHERE status <> 'archived' ORDER BY 1")


def suppliers(tx: Tx) -> list[Supplier]:
    """Those of any product."""
    return tx.all(
        Supplier, f"{SUPPLIERS} WHERE (SELECT true FROM products WHERE supplier_id = s.id LIMIT 1) ORDER BY name"
    )


def suppliers_for(tx: Tx, event: Event, among: list[Supplier] | None = None) -> list[Supplier]:
    """Those that an event buys from: for its products, and for what their bundles hold."""
    among = suppliers(tx) if among is None else among
    if event.clearance or not (among and (event.tag or event.skus)):
        return [] if event.clearance else among
    covered = "p.sku_key = ANY(%(skus)s::text[])" if event.skus else "%(tag)s = ANY(p.tags)"
    # Supplier by supplier, so that the search stops at the first such product of each.
    found = tx.column(
        f"""SELECT s.id FROM suppliers s WHERE %(ids)s::jsonb @> to_jsonb(s.id) AND coalesce(
                (SELECT true FROM products p WHERE supplier_id = s.id AND {covered} LIMIT 1),
                (SELECT true FROM bundle_parts b JOIN products p ON p.id = b.bundle_id
                 JOIN products part ON part.id = b.product_id WHERE part.supplier_id = s.id AND {covered} LIMIT 1))""",
        {"ids": as_json([each.id for each in among]), "tag": event.tag, "skus": event.skus},
    )
    return [each for each in among if each.id in found]


def supplier(tx: Tx, supplier_id: int) -> Supplier:
    return tx.all(Supplier, f"{SUPPLIERS} WHERE id = %s", [supplier_id])[0]


def supplier_named(tx: Tx, name: str) -> Supplier:
    found = tx.first(Supplier, f"{SUPPLIERS} WHERE name_key = %s", [name_key(name)])
    if found is None:
        known = tx.column("SELECT name FROM suppliers ORDER BY 1")
        hint = did_you_mean(name, known) or f" There is: {words.some(known, 15) or 'none'}."
        raise NotFound(f'No supplier is called "{name}".{hint}')
    return found


def is_empty(tx: Tx) -> bool:
    return not tx.value("SELECT true FROM products LIMIT 1")
