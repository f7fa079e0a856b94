"""Purchase orders, from approval to the shelf."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from tminus.db import stock
from tminus.db.database import Tx, paged
from tminus.domain.orders import PurchaseOrder
from tminus.domain.outlook import Arrival
from tminus.domain.proposal import Proposal
from tminus.domain.refusal import NotFound

CASH_CAP_WINDOW = timedelta(days=30)
OPEN = ("approved", "sent", "part_received")
NUMBER = "'PO-' || lpad(o.number::text, greatest(4, length(o.number::text)), '0')"
_IS_OPEN = f"o.status IN {OPEN}"


@dataclass(frozen=True)
class PlacedOrder:
    id: int
    number: str
    supplier: str
    status: str
    total: Decimal
    promised_on: date
    expected_on: date
    proposal_id: str | None
    event_id: str | None
    imported_as: str | None
    """The number that it had where it was placed, if that was not here."""


@dataclass(frozen=True)
class PlacedLine:
    product_id: int
    sku: str
    title: str
    quantity: int
    received: int
    unit_cost: Decimal


_ORDERS = f"""SELECT o.id, {NUMBER} AS number, s.name AS supplier, o.status, o.total, promised_on, expected_on,
                     proposal_id, event_id, imported_as
              FROM purchase_orders o JOIN suppliers s ON s.id = o.supplier_id"""


def last_number(tx: Tx) -> int:
    return int(tx.value("SELECT coalesce(max(number), 0) FROM purchase_orders"))


def committed(tx: Tx) -> Decimal:
    sql = """SELECT coalesce(sum(CASE WHEN status <> 'closed' THEN total ELSE (
                 SELECT sum(received * unit_cost) FROM purchase_order_lines WHERE order_id = o.id) END), 0)
             FROM purchase_orders o WHERE approved_at > %s AND status <> 'cancelled'"""
    return Decimal(tx.value(sql, [tx.now - CASH_CAP_WINDOW]))


def place(tx: Tx, proposal: Proposal, order: PurchaseOrder, expected_on: date) -> PlacedOrder:
    order_id = tx.value(
        """INSERT INTO purchase_orders
               (number, proposal_id, event_id, supplier_id, total, approved_at, promised_on, expected_on)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s) RETURNING id""",
        [
            *(last_number(tx) + 1, proposal.id, proposal.event_id, order.supplier_id),
            *(order.total(tx.store.currency), tx.now, expected_on, expected_on),
        ],
    )
    tx.run(
        """INSERT INTO purchase_order_lines (order_id, product_id, quantity, unit_cost)
           SELECT %s, * FROM unnest(%s::bigint[], %s::integer[], %s::numeric[])""",
        [
            order_id,
            [line.product_id for line in order.lines],
            [line.quantity for line in order.lines],
            [line.unit_cost for line in order.lines],
        ],
    )
    expect(tx, order_id, expected_on)
    return by_id(tx, order_id)


def expect(tx: Tx, order_id: int, day: date) -> None:
    due_at = tx.store.at(day) if tx.store.rehearsal else tx.store.at(day + timedelta(1), tx.store.settings.step_hour)
    tx.run("UPDATE purchase_orders SET expected_on = %s, due_at = %s WHERE id = %s", [day, due_at, order_id])


def close(tx: Tx, order_id: int, status: str) -> None:
    tx.run("UPDATE purchase_orders SET status = %s, due_at = NULL WHERE id = %s", [status, order_id])


def mark_sent(tx: Tx, proposal_id: str) -> None:
    tx.run("UPDATE purchase_orders SET status = 'sent' WHERE proposal_id = %s AND status = 'approved'", [proposal_id])


def in_count(tx: Tx, order_id: int) -> set[int]:
    """The products whose delivery a rise in the platform's count has shown, and that nobody has booked in since."""
    return set(tx.column("SELECT product_id FROM purchase_order_lines WHERE order_id = %s AND in_count", [order_id]))


def mark_in_count(tx: Tx, order_id: int, product_ids: list[int]) -> None:
    sql = "UPDATE purchase_order_lines SET in_count = true WHERE order_id = %s AND product_id = ANY(%s::bigint[])"
    tx.run(sql, [order_id, product_ids])


def receive(tx: Tx, order: PlacedOrder, quantities: Mapping[int, int], counted: bool = False) -> None:
    tx.run(
        """UPDATE purchase_order_lines SET received = received + came.quantity
           FROM unnest(%s::bigint[], %s::integer[]) AS came (id, quantity)
           WHERE order_id = %s AND product_id = came.id""",
        [list(quantities), list(quantities.values()), order.id],
    )
    if not counted:
        seen = in_count(tx, order.id)
        stock.add(tx, {key: units for key, units in quantities.items() if key not in seen})
    # The platform's count rose by half of the line or more. Once that much is booked in, the rest is still to come.
    tx.run(
        """UPDATE purchase_order_lines SET in_count = false
           WHERE order_id = %s AND product_id = ANY(%s::bigint[])
             AND received < quantity AND 2 * received >= quantity""",
        [order.id, [key for key, units in quantities.items() if units > 0]],
    )
    placed = lines(tx, order.id)
    if all(line.received == line.quantity for line in placed):
        close(tx, order.id, "received")
    elif order.status != "closed":
        close(tx, order.id, "part_received" if any(line.received for line in placed) else "sent")
        expect(tx, order.id, max(order.expected_on, tx.today + timedelta(tx.store.rehearsal)))


def by_id(tx: Tx, order_id: int) -> PlacedOrder:
    return tx.all(PlacedOrder, f"{_ORDERS} WHERE o.id = %s", [order_id])[0]


def get(tx: Tx, number: str) -> PlacedOrder:
    digits = re.fullmatch(r"(?:PO-?)?(\d{1,9})", number.strip(), re.I)
    order = digits and tx.first(PlacedOrder, f"{_ORDERS} WHERE o.number = %s", [int(digits[1])])
    if not order:
        raise NotFound(f'No purchase order has the number "{number}". `tminus order list` shows them.')
    return order


def of_proposal(tx: Tx, proposal_id: str) -> PlacedOrder | None:
    return tx.first(PlacedOrder, f"{_ORDERS} WHERE proposal_id = %s", [proposal_id])


def of_event(tx: Tx, event_id: str) -> list[PlacedOrder]:
    return tx.all(PlacedOrder, f"{_ORDERS} WHERE event_id = %s ORDER BY o.number", [event_id])


def suppliers_of_event(tx: Tx, event_id: str) -> list[int]:
    sql = """SELECT DISTINCT supplier_id FROM purchase_orders
             WHERE event_id = %s AND status NOT IN ('cancelled', 'closed')"""
    return tx.column(sql, [event_id])


def listed(tx: Tx, skip: int = 0, most: int | None = None, search: str = "") -> list[PlacedOrder]:
    """Those still to come, the soonest first; then the others, the newest first."""
    order = f"CASE WHEN {_IS_OPEN} THEN expected_on END, o.number DESC"
    found = f"strpos(lower(concat_ws(' ', {NUMBER}, s.name, imported_as)), lower(%s)) > 0"
    return tx.all(PlacedOrder, f"{_ORDERS} WHERE {found} ORDER BY {order} {paged(skip, most)}", [search])


def lines(tx: Tx, order_id: int) -> list[PlacedLine]:
    return tx.all(
        PlacedLine,
        """SELECT product_id, sku, title, quantity, received, unit_cost
           FROM purchase_order_lines JOIN products p ON p.id = product_id WHERE order_id = %s ORDER BY sku""",
        [order_id],
    )


_LINES = """FROM purchase_orders o JOIN purchase_order_lines l ON l.order_id = o.id
            JOIN products p ON p.id = l.product_id WHERE l.received < l.quantity"""
# Few merchants book every delivery in. A count that someone took after an order was due shows whether it came.
# A platform's count is new every day, so there only a rise shows it.
_NOT_YET_COUNTED = """NOT l.in_count AND (o.expected_on >= p.counted_on
    OR EXISTS (SELECT FROM mirrors WHERE product_id = p.id AND variant_id IS NOT NULL))"""


def is_in_the_count(tx: Tx, order_id: int) -> bool:
    sql = "SELECT bool_and(in_count OR received = quantity) FROM purchase_order_lines WHERE order_id = %s"
    return bool(tx.value(sql, [order_id]))


def arrivals(tx: Tx) -> list[Arrival]:
    sql = f"SELECT p.id, o.expected_on, l.quantity - l.received {_LINES} AND {_IS_OPEN} AND {_NOT_YET_COUNTED}"
    return [Arrival(*row) for row in tx.rows(sql)]


def slipped(tx: Tx, first_day: date) -> dict[int, str]:
    """By product, the number of an order that was promised before that day and will not be there."""
    return dict(
        tx.rows(
            f"""SELECT p.id, {NUMBER} {_LINES} AND promised_on BETWEEN %(day)s - 90 AND %(day)s - 1 AND (
                    NOT {_IS_OPEN} OR expected_on >= %(day)s OR (expected_on < %(today)s AND {_NOT_YET_COUNTED}))""",
            {"day": first_day, "today": tx.today},
        )
    )


def products_ordered_after(tx: Tx, number: int) -> set[int]:
    sql = """SELECT product_id FROM purchase_orders o JOIN purchase_order_lines ON order_id = o.id
             WHERE number > %s AND status <> 'cancelled'"""
    return set(tx.column(sql, [number]))
