"""Carts, and the details that a shopper saves in one browser."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from tminus.db.database import Tx, as_json
from tminus.db.shop.terms import VERSION
from tminus.domain.shopping.cart import Cart, Details


@dataclass(frozen=True)
class Door:
    """All that a call needs to know before it starts, from one query."""

    open: bool
    shelf_version: str
    prices_due: bool
    carts: dict[str, str | None]
    """The state of each that was asked for, if it has a row."""


@dataclass(frozen=True)
class Kept:
    id: str
    state: str
    at: datetime
    visitor: str
    made_for: str | None
    browsers: list[str]


def door(tx: Tx, cart_ids: Collection[str]) -> Door:
    is_open, version, prices_due, states = tx.rows(
        f"""SELECT coalesce((SELECT open FROM storefronts), false), {VERSION},
                   EXISTS (SELECT FROM sales WHERE due_at <= %s),
                   array(SELECT (SELECT state::text FROM carts WHERE id = wanted)
                         FROM json_array_elements_text(%s::json) wanted)""",
        [tx.now, as_json(cart_ids)],
    )[0]
    return Door(is_open, version, prices_due, dict(zip(cart_ids, states, strict=True)))


def lock(tx: Tx, cart_id: str) -> None:
    """By its id, since it may have no row yet."""
    tx.run("SELECT pg_advisory_xact_lock(hashtextextended(%s, %s))", [cart_id, tx.store.id])


def lock_those_free(tx: Tx, cart_ids: Collection[str]) -> list[str]:
    """Whoever takes several must wait for none, or two could wait for each other."""
    return tx.column(
        """SELECT id FROM json_array_elements_text(%s::json) id
           WHERE pg_try_advisory_xact_lock(hashtextextended(id, %s))""",
        [as_json(cart_ids), tx.store.id],
    )


def find(tx: Tx, cart_id: str) -> Cart | None:
    state = tx.value("SELECT state::text FROM carts WHERE id = %s", [cart_id])
    return Cart.model_validate_json(state) if state else None


def save(tx: Tx, kept: Collection[Kept]) -> None:
    tx.run(
        """INSERT INTO carts AS c (id, state, at, visitor, made_for, browsers)
           SELECT id, (state #>> '{}')::jsonb, at, visitor, made_for, browsers
           FROM json_populate_recordset(NULL::carts, %s) ON CONFLICT (store_id, id) DO UPDATE
           SET (state, at, made_for) = (excluded.state, excluded.at, coalesce(c.made_for, excluded.made_for)),
               browsers = CASE WHEN c.browsers @> excluded.browsers THEN c.browsers
                               ELSE c.browsers[:20] || excluded.browsers END""",
        [as_json(kept)],
    )


def made_since(tx: Tx, visitors: Collection[str], since: datetime) -> dict[str, int]:
    sql = """SELECT wanted, (SELECT count(*) FROM carts WHERE visitor = wanted AND at > %s)
             FROM json_array_elements_text(%s::json) wanted"""
    return dict(tx.rows(sql, [since, as_json(visitors)]))


def made_for(tx: Tx, request: str) -> str | None:
    """The caller holds the lock of the request."""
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
