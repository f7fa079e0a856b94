"""Purchase orders."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from tminus.db.database import Tx
from tminus.domain.outlook import Arrival
from tminus.domain.proposal import Proposal
from tminus.domain.restock import PurchaseOrder

CASH_CAP_WINDOW = timedelta(days=30)


@dataclass(frozen=True)
class PlacedOrder:
    number: str
    supplier: str
    status: str
    total: Decimal
    expected_on: date
    proposal_id: str


NUMBER = "'PO-' || lpad(o.number::text, greatest(4, length(o.number::text)), '0')"


def last_number(tx: Tx) -> int:
    return int(tx.value("SELECT coalesce(max(number), 0) FROM purchase_orders"))


def committed(tx: Tx) -> Decimal:
    sql = "SELECT coalesce(sum(total), 0) FROM purchase_orders WHERE approved_at > %s"
    return Decimal(tx.value(sql, [tx.now - CASH_CAP_WINDOW]))


def place(tx: Tx, proposal: Proposal, order: PurchaseOrder, expected_on: date) -> str:
    order_id, number = tx.rows(
        f"""INSERT INTO purchase_orders AS o
                (number, proposal_id, event_id, supplier_id, total, approved_at, expected_on, due_at)
            VALUES (%s, %s, %s, %s, %s, %s, %s, %s) RETURNING id, {NUMBER}""",
        [
            *(last_number(tx) + 1, proposal.id, proposal.event_id, order.supplier_id),
            *(order.total(tx.store.currency), tx.now, expected_on),
            tx.store.at(expected_on) if tx.store.rehearsal else None,
        ],
    )[0]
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
    return str(number)


def mark_sent(tx: Tx, proposal_id: str) -> None:
    tx.run(
        "UPDATE purchase_orders SET status = 'sent' WHERE proposal_id = %s AND status = 'approved'",
        [proposal_id],
    )


def arrivals(tx: Tx) -> list[Arrival]:
    """What is on its way. A stock count taken after an order was due is taken to include it."""
    rows = tx.rows(
        """SELECT l.product_id, o.expected_on, l.quantity
           FROM purchase_orders o JOIN purchase_order_lines l ON l.order_id = o.id
           JOIN products p ON p.id = l.product_id
           WHERE o.status <> 'received' AND o.expected_on >= p.counted_on"""
    )
    return [Arrival(*row) for row in rows]


def products_ordered_after(tx: Tx, number: int) -> set[int]:
    sql = "SELECT product_id FROM purchase_orders o JOIN purchase_order_lines ON order_id = o.id WHERE number > %s"
    return set(tx.column(sql, [number]))


def of_event(tx: Tx, event_id: str) -> list[PlacedOrder]:
    return tx.all(
        PlacedOrder,
        f"""SELECT {NUMBER} AS number, s.name AS supplier, o.status, o.total, o.expected_on, o.proposal_id
            FROM purchase_orders o JOIN suppliers s ON s.id = o.supplier_id WHERE event_id = %s ORDER BY o.number""",
        [event_id],
    )
