"""Checkouts, and the orders that shoppers pay for when they get them."""

from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from tminus.db.database import Tx, as_json
from tminus.domain.shopping.cart import Details
from tminus.domain.shopping.quotes import SoldLine

Status = Literal["pending", "withdrawn", "sent_to_checkout", "placed", "handed_over", "cancelled"]
FIRST_NUMBER = 1001


class Bought(BaseModel):
    lines: list[SoldLine]
    fee: Decimal
    method: str
    on: date | None
    customisation: str = ""

    @property
    def total(self) -> Decimal:
        return sum((line.total for line in self.lines), self.fee)


class Order(BaseModel):
    id: str
    cart_id: str
    at: datetime
    status: Status = "pending"
    number: int | None = None
    bought: Bought | None = None
    link: str | None = None

    @property
    def label(self) -> str:
        return label(self.number or 0)


class Waiting(BaseModel):
    """An order as the merchant sees it, without the ids that are its shopper's keys."""

    number: str
    at: datetime
    bought: Bought
    buyer: Details | None


_ORDERS = "SELECT id, cart_id, status, at, number, bought, link FROM shop_orders"


def label(number: int) -> str:
    return f"S{number}"


def find(tx: Tx, order_id: str) -> Order | None:
    return tx.first(Order, f"{_ORDERS} WHERE id = %s", [order_id])


def numbered(tx: Tx, number: int) -> Order | None:
    return tx.first(Order, f"{_ORDERS} WHERE number = %s::bigint", [number])


def of_cart(tx: Tx, cart_id: str) -> list[Order]:
    """Its checkout comes first, if it has one."""
    where = "cart_id = %s AND status <> 'withdrawn' ORDER BY status <> 'pending', at DESC, number DESC LIMIT 5"
    return tx.all(Order, f"{_ORDERS} WHERE {where}", [cart_id])


def waiting(tx: Tx, skip: int = 0, most: int | None = None) -> list[Waiting]:
    sql = """SELECT 'S' || number AS number, at, bought, details AS buyer FROM shop_orders o
             WHERE status = 'placed' ORDER BY o.number OFFSET %s LIMIT %s"""
    return tx.all(Waiting, sql, [skip, most])


def count_waiting(tx: Tx) -> int:
    return int(tx.value("SELECT count(*) FROM shop_orders WHERE status = 'placed'"))


def begin(tx: Tx, checkouts: list[Order]) -> None:
    sql = """INSERT INTO shop_orders (id, cart_id, at)
             SELECT id, cart_id, at FROM json_populate_recordset(NULL::shop_orders, %s)"""
    tx.run(sql, [as_json(checkouts)])


def withdraw(tx: Tx, cart_id: str) -> None:
    """Only a cart's last is kept, so that beginning and withdrawing again and again leaves nothing behind."""
    tx.run(
        """DELETE FROM shop_orders WHERE cart_id = %(cart)s AND status = 'withdrawn'
           AND EXISTS (SELECT FROM shop_orders WHERE cart_id = %(cart)s AND status = 'pending')""",
        {"cart": cart_id},
    )
    tx.run("UPDATE shop_orders SET status = 'withdrawn' WHERE cart_id = %s AND status = 'pending'", [cart_id])


def send_to_checkout(tx: Tx, order_id: str, bought: Bought, link: str, at: datetime) -> None:
    sql = "UPDATE shop_orders SET (status, bought, link, at) = ('sent_to_checkout', %s, %s, %s) WHERE id = %s"
    tx.run(sql, [bought.model_dump_json(), link, at, order_id])


def placed_since(tx: Tx, since: datetime, visitor: str | None = None) -> int:
    sql = "SELECT count(*) FROM shop_orders WHERE number IS NOT NULL AND at > %s AND visitor = coalesce(%s, visitor)"
    return int(tx.value(sql, [since, visitor]))


def place(tx: Tx, order_id: str, visitor: str, bought: Bought, details: Details, at: datetime) -> int:
    """The caller holds the shop's lock. Returns the order's number, by which its buyer can ask after it."""
    number = tx.value(
        """UPDATE shop_orders SET (status, visitor, bought, details, at, number) =
               ('placed', %s, %s, %s, %s, (SELECT coalesce(max(number) + 1, %s) FROM shop_orders))
           WHERE id = %s RETURNING number""",
        [visitor, bought.model_dump_json(), details.model_dump_json(), at, FIRST_NUMBER, order_id],
    )
    tx.run(
        """INSERT INTO customer_orders (placed_on, number_key, number, sold_as, email, state)
           VALUES (%(today)s, %(label)s, %(label)s, %(id)s, %(email)s, 'unfulfilled')""",
        {"today": tx.today, "label": label(number), "id": order_id, "email": details.email.lower()},
    )
    return int(number)


def close(tx: Tx, order: Order, status: Literal["handed_over", "cancelled"]) -> None:
    tx.run("UPDATE shop_orders SET status = %s WHERE id = %s", [status, order.id])
    tx.run(
        "UPDATE customer_orders SET state = %s WHERE number_key = %s AND sold_as = %s",
        ["fulfilled" if status == "handed_over" else status, order.label, order.id],
    )


def hand_over(tx: Tx, quantities: Mapping[int, int]) -> None:
    """The count is left alone: the till's sales, once imported, take these off it. A bundle's parts are what leaves."""
    tx.run(
        """INSERT INTO hand_overs AS h (day, product_id, units)
           SELECT %s, coalesce(b.product_id, sold.id), sum(sold.quantity * coalesce(b.quantity, 1))
           FROM unnest(%s::bigint[], %s::integer[]) AS sold (id, quantity)
           LEFT JOIN bundle_parts b ON b.bundle_id = sold.id GROUP BY 2
           ON CONFLICT (product_id, day) DO UPDATE SET units = h.units + excluded.units""",
        [tx.today, list(quantities), list(quantities.values())],
    )


def dismiss_notices(tx: Tx, action: str) -> None:
    tx.run("DELETE FROM notices n WHERE (SELECT action FROM audit WHERE id = n.audit_id) = %s", [action])
