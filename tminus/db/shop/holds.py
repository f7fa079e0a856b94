"""Stock as shoppers find it: what is on hand, less what is kept back for others."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from tminus.db.database import Tx, as_json
from tminus.domain.shopping.listing import Item, Stock

Sold = Mapping[tuple[int, date], int]
"""Units by product and the day of its count, so that a new count leaves them behind."""
_LIVE = "(until > %(now)s AND wall_until > %(wall)s)"


@dataclass(frozen=True)
class Reservation:
    item_id: int
    quantity: int
    until: datetime
    left: timedelta
    live: bool


@dataclass(frozen=True)
class Held:
    """By one network address, for each product."""

    units: dict[int, int]
    lapsed_today: dict[int, int]


def sold_since_counted(tx: Tx) -> Sold:
    """Up to yesterday, as the planners have it. A bundle that is sold uses its parts."""
    rows = tx.rows(
        """SELECT p.id, p.counted_on, sum(l.quantity * coalesce(b.quantity, 1))
           FROM order_lines l JOIN sku_owners o USING (sku_key) LEFT JOIN bundle_parts b ON bundle_id = o.product_id
           JOIN products p ON p.id = coalesce(b.product_id, o.product_id)
           WHERE l.day >= (SELECT min(counted_on) FROM products) AND l.day < %s AND l.day >= p.counted_on
           GROUP BY 1""",
        [tx.today],
    )
    return {(key, counted_on): max(units, 0) for key, counted_on, units in rows}


def stock(tx: Tx, wall: datetime, product_ids: Collection[int], sold: Sold) -> dict[int, Stock]:
    """The count, less what has been sold since. A hand-over stands in for its sale until that day's are imported."""
    rows = tx.rows(
        f"""SELECT id, counted_on,
                   on_hand - (SELECT coalesce(sum(units), 0) FROM hand_overs
                              WHERE product_id = p.id AND day >= counted_on AND NOT EXISTS (
                                  SELECT FROM sales_spans WHERE day BETWEEN first_day AND last_day
                                                            AND day < %(today)s)),
                   (SELECT coalesce(sum(units), 0) FROM holds WHERE product_id = p.id AND {_LIVE})
            FROM unnest(%(ids)s::bigint[]) wanted,
                 LATERAL (SELECT id, on_hand, counted_on FROM products WHERE id = wanted LIMIT 1) p""",
        {"now": tx.now, "today": tx.today, "wall": wall, "ids": f"{{{','.join(map(str, product_ids))}}}"},
    )
    return {
        key: Stock(None if there is None else there - sold.get((key, counted_on), 0), counted_on, held)
        for key, counted_on, there, held in rows
    }


def of_cart(tx: Tx, wall: datetime, cart_id: str) -> list[Reservation]:
    """The latest of each item."""
    return tx.all(
        Reservation,
        f"""SELECT DISTINCT ON (item_id) item_id, quantity, until, {_LIVE} AS live,
                   least(until - %(now)s, wall_until - %(wall)s) AS left FROM holds
            WHERE cart_id = %(cart)s AND order_id IS NULL ORDER BY item_id, live DESC, until DESC""",
        {"now": tx.now, "wall": wall, "cart": cart_id},
    )


def of_visitor(tx: Tx, wall: datetime, visitor: str, cart_id: str, item_ids: Collection[int]) -> Held:
    """Without the cart's reservations of those items, which are about to be replaced."""
    rows = tx.rows(
        f"""SELECT product_id,
                   sum(units) FILTER (WHERE {_LIVE} AND NOT (
                       cart_id = %(cart)s AND order_id IS NULL AND %(items)s::jsonb @> to_jsonb(item_id))),
                   count(*) FILTER (WHERE NOT {_LIVE})
            FROM holds WHERE visitor = %(visitor)s AND wall_until > %(wall)s - interval '1 day' GROUP BY 1""",
        {"now": tx.now, "wall": wall, "visitor": visitor, "cart": cart_id, "items": as_json(list(item_ids))},
    )
    return Held({key: units for key, units, _ in rows if units}, {key: lapsed for key, _, lapsed in rows})


def reserved_items(tx: Tx, wall: datetime) -> dict[int, int]:
    return dict(
        tx.rows(
            f"""SELECT item_id, sum(quantity) FROM (
                    SELECT DISTINCT cart_id, item_id, quantity FROM holds WHERE order_id IS NULL AND {_LIVE}) each
                GROUP BY 1 ORDER BY 1""",
            {"now": tx.now, "wall": wall},
        )
    )


def add(
    tx: Tx, wall: datetime, cart_id: str, visitor: str, item: Item, quantity: int, span: timedelta, order: str | None
) -> None:
    """The caller holds the shop's lock. It takes the place of the cart's reservation of that item."""
    tx.run(
        f"""WITH replaced AS (DELETE FROM holds WHERE cart_id = %(cart)s AND item_id = %(item)s AND order_id IS NULL
                              AND ({_LIVE} OR %(order)s::text IS NOT NULL))
            INSERT INTO holds (cart_id, order_id, visitor, item_id, quantity, product_id, units, until, wall_until)
            SELECT %(cart)s, %(order)s, %(visitor)s, %(item)s, %(quantity)s, (part->>0)::bigint,
                   (part->>1)::integer * %(quantity)s, %(now)s + %(span)s, %(wall)s + %(span)s
            FROM json_array_elements(%(parts)s::json) part""",
        {"now": tx.now, "wall": wall, "cart": cart_id, "visitor": visitor, "order": order, "span": span}
        | {"item": item.id, "quantity": quantity, "parts": as_json(item.parts)},
    )


def release(tx: Tx, cart_id: str, item_id: int) -> None:
    """The row stays, under no cart, so that letting go and reserving again cannot keep a unit for ever."""
    tx.run(
        """UPDATE holds SET cart_id = '', until = '1970-01-01'
           WHERE cart_id = %s AND item_id = %s AND order_id IS NULL""",
        [cart_id, item_id],
    )


def release_order(tx: Tx, order_id: str) -> None:
    tx.run("DELETE FROM holds WHERE order_id = %s", [order_id])


def move(tx: Tx, old_cart: str, new_cart: str) -> None:
    """When a shopper's page joins an agent's cart, what they had under way goes with them."""
    tx.run(
        """UPDATE holds SET cart_id = %(new)s WHERE cart_id = %(old)s
           AND item_id NOT IN (SELECT item_id FROM holds WHERE cart_id = %(new)s)""",
        {"old": old_cart, "new": new_cart},
    )
    tx.run("UPDATE quotes SET cart_id = %s WHERE cart_id = %s", [new_cart, old_cart])
    tx.run("UPDATE shop_orders SET cart_id = %s WHERE cart_id = %s AND status <> 'pending'", [new_cart, old_cart])
