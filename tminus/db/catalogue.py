from collections.abc import Collection

from tminus.db.database import Tx
from tminus.domain.catalogue import Product, Supplier

_PRODUCTS = """
    SELECT p.id, p.sku, p.title, CASE WHEN p.price = m.written_price THEN m.regular_price ELSE p.price END,
           p.price, p.cost, p.on_hand, p.counted_on, p.supplier_id, p.pack_size, p.min_order_qty
    FROM products p LEFT JOIN markdowns m ON m.product_id = p.id
    WHERE p.status = 'active'"""
_HAS_TAG = "(%(tag)s::text IS NULL OR %(tag)s = ANY(p.tags))"


def products(tx: Tx, tag: str | None = None) -> list[Product]:
    """Those on sale, by id."""
    return [Product(*row) for row in tx.rows(f"{_PRODUCTS} AND {_HAS_TAG} ORDER BY p.id", {"tag": tag})]


def by_id(tx: Tx, ids: Collection[int]) -> dict[int, Product]:
    return {row[0]: Product(*row) for row in tx.rows(f"{_PRODUCTS} AND p.id = ANY(%s::bigint[])", [list(ids)])}


def tagged(tx: Tx, tag: str | None) -> set[int]:
    return set(tx.column(f"SELECT id FROM products p WHERE status = 'active' AND {_HAS_TAG}", {"tag": tag}))


def tags(tx: Tx) -> list[str]:
    return tx.column("SELECT DISTINCT unnest(tags) FROM products WHERE status = 'active' ORDER BY 1")


def suppliers(tx: Tx, tag: str | None = None) -> list[Supplier]:
    """Those who supply a product on sale."""
    return tx.all(
        Supplier,
        f"""SELECT id, name, email, lead_time_days, min_order_value FROM suppliers s
            WHERE (SELECT true FROM products p WHERE supplier_id = s.id AND status = 'active' AND {_HAS_TAG} LIMIT 1)
            ORDER BY name""",
        {"tag": tag},
    )


def is_empty(tx: Tx) -> bool:
    return not tx.value("SELECT true FROM products LIMIT 1")
