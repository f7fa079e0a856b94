"""What a store's data still lacks for good plans."""

from tminus.db import audiences
from tminus.db.database import Tx
from tminus.domain import words


def gaps(tx: Tx) -> list[str]:
    total, *lacking = tx.rows(
        """SELECT count(*), count(*) - count(price), count(*) - count(coalesce(cost, supplier_cost)),
                  count(*) - count(on_hand), count(*) - count(supplier_id)
           FROM products WHERE status = 'active' AND id NOT IN (SELECT bundle_id FROM bundle_parts)"""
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
    if not audiences.has_subscribers(tx):
        found.append("No customer accepts marketing, so there will be no campaigns.")
    return found


def known_skus(tx: Tx) -> list[str]:
    return tx.column("SELECT DISTINCT sku_key FROM products")
