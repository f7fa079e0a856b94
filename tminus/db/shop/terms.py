"""What the merchant has set for shoppers, and the products as shoppers may know them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from psycopg.types.json import Jsonb

from tminus.db import catalogue
from tminus.db.database import Database, Tx
from tminus.domain.catalogue import Product, name_key, set_aside
from tminus.domain.refusal import Refusal
from tminus.domain.shopping.listing import Item, Listing, Shown
from tminus.domain.shopping.rules import MOST_ROWS, Delivery, Policy, ShopRules, Terms

Typed = dict[str, str]
VERSION = "(SELECT coalesce(string_agg(id::text, '' ORDER BY id), '') FROM shelf_changes)"


@dataclass
class Storefront:
    open: bool = False
    rules: Typed = field(default_factory=dict)
    deliveries: list[Typed] = field(default_factory=list)
    policies: list[Typed] = field(default_factory=list)
    display_key: str = ""

    def terms(self) -> Terms:
        deliveries, policies = tuple(map(Delivery.read, self.deliveries)), tuple(map(Policy.read, self.policies))
        return Terms(ShopRules.read(self.rules), deliveries, policies)

    def rows(self, shape: type[Delivery | Policy]) -> list[Typed]:
        return self.deliveries if shape is Delivery else self.policies

    def put(self, shape: type[Delivery | Policy], typed: Typed) -> bool:
        """Into the row of that name, or else a new one. Returns whether it is new."""
        rows, name = self.rows(shape), typed.get(shape.KEY, "").casefold()
        row = next((each for each in rows if each[shape.KEY].casefold() == name), None)
        shape.read((row or {}) | typed)
        if row is not None:
            row.update(typed)
        elif len(rows) < MOST_ROWS:
            rows.append(typed)
        else:
            raise Refusal(f"A shop has {MOST_ROWS} of these at most.")
        return row is None


def get(tx: Tx) -> Storefront:
    sql = "SELECT open, rules, deliveries, policies, display_key::text FROM storefronts"
    return tx.first(Storefront, sql) or Storefront()


def save(tx: Tx, front: Storefront) -> None:
    """The caller holds the store's write lock."""
    tx.run(
        """INSERT INTO storefronts (open, rules, deliveries, policies) VALUES (%s, %s, %s, %s)
           ON CONFLICT (store_id) DO UPDATE SET (open, rules, deliveries, policies) =
               (excluded.open, excluded.rules, excluded.deliveries, excluded.policies)""",
        [front.open, Jsonb(front.rules), Jsonb(front.deliveries), Jsonb(front.policies)],
    )


def open_stores(db: Database) -> dict[int, str | None]:
    """Each with its own public address."""
    with db.connection() as conn:
        return dict(
            conn.execute(
                """SELECT id, settings ->> 'public_url' FROM stores JOIN storefronts ON store_id = id
               WHERE open ORDER BY id"""
            )
        )


def listing(tx: Tx, product_id: int) -> Typed:
    return dict(tx.value("SELECT typed FROM listings WHERE product_id = %s", [product_id]) or {})


def set_listings(tx: Tx, typed: Mapping[int, Mapping[str, str]]) -> None:
    """Sets the values given, and clears those given as empty."""
    tx.run(
        """INSERT INTO listings AS l (product_id, typed) SELECT * FROM unnest(%s::bigint[], %s::jsonb[])
           ON CONFLICT (product_id) DO UPDATE SET typed = l.typed || excluded.typed
           WHERE NOT l.typed @> excluded.typed""",
        [list(typed), [json.dumps(each) for each in typed.values()]],
    )


def set_shown(tx: Tx, shown: Mapping[int, Shown]) -> None:
    tx.run(
        """INSERT INTO listings AS l (product_id, shown) SELECT * FROM unnest(%s::bigint[], %s::jsonb[])
           ON CONFLICT (product_id) DO UPDATE SET shown = excluded.shown WHERE l.shown <> excluded.shown""",
        [list(shown), [json.dumps(each.typed()) for each in shown.values()]],
    )


def version(tx: Tx) -> str:
    return str(tx.value(f"SELECT {VERSION}"))


def _listing(typed: str, shown: str) -> Listing:
    return Listing.read(json.loads(shown) | {name: text for name, text in json.loads(typed).items() if text})


def items(tx: Tx) -> Iterator[tuple[Item, list[str]]]:
    """What is for sale, each with the tags that it may be found by: not those that name a supplier or mark a sale."""
    private = set(tx.column("SELECT name_key FROM suppliers UNION SELECT upper(tag) FROM events"))
    parts: dict[int, list[tuple[int, int]]] = {}
    for part in catalogue.parts(tx):
        parts.setdefault(part.bundle_id, []).append((part.product_id, part.quantity))
    read, settings = (
        lru_cache(1000)(_listing),
        tx.store.settings.changed({"excluded": ""}),
    )
    for key, sku, title, kind, tags, price, was, regular, typed, shown in tx.rows(
        """SELECT p.id, sku, title, type, tags, price, CASE WHEN compare_at_price > price THEN compare_at_price END,
                  CASE WHEN price = written_price THEN regular_price ELSE price END,
                  coalesce(typed::text, '{}'), coalesce(shown::text, '{}')
           FROM products p LEFT JOIN markdowns m ON m.product_id = p.id LEFT JOIN listings l ON l.product_id = p.id
           WHERE status IN ('active', 'discontinued') AND price > 0 ORDER BY p.id"""
    ):
        if not set_aside(Product(key, sku, title, tags=tags, type=kind), settings):
            item = Item(key, sku, title, price, regular, was, read(typed, shown), tuple(parts.get(key, [(key, 1)])))
            yield item, [tag for tag in tags if name_key(tag) not in private]


def platform_ids(tx: Tx, product_ids: Sequence[int]) -> dict[int, str]:
    sql = "SELECT product_id, variant_id FROM mirrors WHERE product_id = ANY(%s) AND variant_id <> '' AND NOT gone"
    return dict(tx.rows(sql, [list(product_ids)]))
