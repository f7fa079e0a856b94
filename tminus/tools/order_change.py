"""The write tool for an order that is on its way: a new date, closing the rest, or cancelling."""

from datetime import date
from typing import Literal

from tminus.connectors import letters
from tminus.db import mail, orders, runs
from tminus.db.database import Tx
from tminus.db.orders import PlacedOrder
from tminus.domain import words
from tminus.domain.proposal import Change, Line, Preview, Proposal
from tminus.domain.refusal import Conflict, Refusal
from tminus.tools.write import WriteTool


class OrderChange(Change[Line]):
    number: str
    action: Literal["expect", "close", "cancel"]
    """Closing only stops waiting for the rest. Cancelling tells the supplier."""
    expected_on: date | None = None


def open_order(tx: Tx, number: str) -> PlacedOrder:
    order = orders.get(tx, number)
    if order.status not in orders.OPEN:
        raise Conflict(f"{order.number} is {order.status} already, so nothing more is expected on it.")
    return order


def _email(tx: Tx, order: PlacedOrder) -> str | None:
    """Where the order went, or may have. An order that was imported, or copied into a rehearsal, went nowhere."""
    sent = (each for message in mail.of_proposal(tx, order.proposal_id) for each in mail.mails(tx, message.id, 1))
    return next((each.address for each in sent), None)


class ChangeOrder(WriteTool[OrderChange]):
    name = "change_purchase_order"
    kind = "order_change"
    step = "stock"
    arguments = OrderChange

    def preview(self, tx: Tx, change: OrderChange) -> Preview:
        order = orders.get(tx, change.number)
        whose = f"{order.number} from {order.supplier}"
        if change.expected_on:
            summary = f"It was due on {words.day(order.expected_on)}."
            return Preview(title=f"Expect {whose} on {words.day(change.expected_on)}", summary=summary)
        email = _email(tx, order) if change.action == "cancel" else None
        return Preview(
            title=f"Cancel {whose}" if change.action == "cancel" else f"Close the rest of {whose}",
            summary="What has not come is no longer counted on.",
            worth=order.total,
            worth_label="ordered",
            cannot_be_undone=f"Approving mails the cancellation to {email}." if email else "",
        )

    def check(self, tx: Tx, change: OrderChange) -> None:
        open_order(tx, change.number)
        if change.expected_on and not 0 <= (change.expected_on - tx.today).days <= 730:
            raise Refusal(
                f"An order can be expected from today, {tx.today}, to two years on. If it has come, receive it."
            )

    def apply(self, tx: Tx, proposal: Proposal, change: OrderChange) -> str:
        order = orders.get(tx, change.number)
        # Any sale that was counting on this order must look again.
        runs.wake_all(tx)
        if change.expected_on:
            orders.expect(tx, order.id, change.expected_on)
            return f"{order.number} is now expected on {words.day(change.expected_on)}."
        in_part = order.status == "part_received"
        orders.close(tx, order.id, "closed" if in_part or change.action == "close" else "cancelled")
        for message in mail.of_proposal(tx, order.proposal_id):
            mail.stop(tx, message.id)
        if change.action == "close":
            return f"Closed the rest of {order.number}."
        if email := _email(tx, order):
            letter = letters.cancellation(tx.store, order.number, order.supplier, in_part)
            mail.address_to(tx, mail.write(tx, "cancellation", letter, order.event_id, proposal.id), email)
        return f"Cancelled {'the rest of ' if in_part else ''}{order.number} with {order.supplier}."
