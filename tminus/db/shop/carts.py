"""Carts, and the details that a shopper saves in one browser."""

from dataclasses import dataclass
from datetime import datetime

from tminus.db.database import Tx
from tminus.db.shop.terms import VERSION
from tminus.domain.shopping.cart import Cart, Details


@dataclass(frozen=True)
class Door:
    """All that a call needs to know before it starts, from one query."""

    open: bool
    shelf_version: str
    prices_due: bool
    cart: str | None


def door(tx: Tx, cart_id: str) -> Door:
    sql = f"""SELECT coalesce((SELECT open FROM storefronts), false), {VERSION},
                     EXISTS (SELECT FROM sales WHERE due_at <= %s), (SELECT state::text FROM carts WHERE id = %s)"""
    return Door(*tx.rows(sql, [tx.now, cart_id])[0])


def lock(tx: Tx, cart_id: str) -> None:
    """By its id, since it may have no row yet."""
    tx.run("SELECT pg_advisory_xact_lock(hashtextextended(%s, %s))", [cart_id, tx.store.id])


def find(tx: Tx, cart_id: str) -> Cart | None:
    state = tx.value("SELECT state::text FROM carts WHERE id = %s", [cart_id])
    return Cart.model_validate_json(state) if state else None


def save(
    tx: Tx, cart_id: str, cart: Cart, at: datetime, visitor: str, made_for: str | None, browser: str | None
) -> None:
    tx.run(
        """INSERT INTO carts AS c (id, state, at, visitor, made_for, browsers)
           VALUES (%s, %s, %s, %s, %s, array_remove(ARRAY[%s::text], NULL)) ON CONFLICT (store_id, id) DO UPDATE
           SET (state, at, made_for) = (excluded.state, excluded.at, coalesce(c.made_for, excluded.made_for)),
               browsers = CASE WHEN c.browsers @> excluded.browsers THEN c.browsers
                               ELSE c.browsers[:20] || excluded.browsers END""",
        [cart_id, cart.model_dump_json(exclude_defaults=True), at, visitor, made_for, browser],
    )


def made_since(tx: Tx, visitor: str, since: datetime) -> int:
    return int(tx.value("SELECT count(*) FROM carts WHERE visitor = %s AND at > %s", [visitor, since]))


def made_for(tx: Tx, request: str) -> str | None:
    lock(tx, request)
    found: str | None = tx.value("SELECT id FROM carts WHERE made_for = %s", [request])
    return found


def details(tx: Tx, browser_hash: str) -> Details | None:
    typed = tx.value("SELECT details FROM shopper_details WHERE browser_hash = %s", [browser_hash])
    return Details.model_validate(typed) if typed else None


def save_details(tx: Tx, browser_hash: str, cart_id: str, saved: Details | None, at: datetime) -> None:
    tx.run("DELETE FROM shopper_details WHERE browser_hash = %s", [browser_hash])
    if saved:
        sql = "INSERT INTO shopper_details (browser_hash, cart_id, details, at) VALUES (%s, %s, %s, %s)"
        tx.run(sql, [browser_hash, cart_id, saved.model_dump_json(), at])
