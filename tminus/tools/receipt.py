"""The write tool that books a delivery in."""

from collections.abc import Mapping
from decimal import Decimal

from tminus.db import orders, proposals
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.orders import read_quantity
from tminus.domain.proposal import Preview, Proposal
from tminus.domain.receipts import Receipt, ReceiptLine
from tminus.domain.refusal import Conflict, Refusal
from tminus.tools.columns import AT_COST
from tminus.tools.order_change import open_order
from tminus.tools.write import WriteTool


def draft_receipt(tx: Tx, number: str, typed: Mapping[str, str], counted: bool, again: bool) -> Receipt:
    """With nothing typed, all that is outstanding has come."""
    order = open_order(tx, number)
    in_count = orders.in_count(tx, order.id)
    lines = [
        ReceiptLine(
            product_id=line.product_id,
            sku=line.sku,
            title=line.title,
            why=f"{line.quantity:,} ordered, and {line.received:,} received before.",
            quantity=0 if typed else line.quantity - line.received,
            unit_cost=line.unit_cost,
            counted=line.product_id in in_count,
        )
        for line in orders.lines(tx, order.id)
    ]
    receipt = Receipt(number=order.number, lines=lines, counted=counted, again=again).with_edits(
        typed, lambda line, text: line.model_copy(update={"quantity": read_quantity(line.sku, text or "0")})
    )
    return receipt.with_lines([line for line in receipt.lines if line.quantity])


def _quantities(receipt: Receipt) -> dict[int, int]:
    return {line.product_id: line.quantity for line in receipt.lines}


class ReceiveOrder(WriteTool[Receipt]):
    name = "receive_purchase_order"
    kind = "receipt"
    step = "stock"
    columns = AT_COST
    arguments = Receipt

    def preview(self, tx: Tx, change: Receipt) -> Preview:
        units = sum(line.quantity for line in change.lines)
        return Preview(
            title=f"{'Receive' if units > 0 else 'Take back'} {words.count(abs(units), 'unit')} on {change.number}",
            summary="The stock count stays as it is."
            if change.counted or all(line.counted for line in change.lines)
            else f"Stock {'rises' if units > 0 else 'falls'} by that.",
            worth=abs(
                tx.store.currency.round(sum((line.quantity * line.unit_cost for line in change.lines), Decimal(0)))
            ),
            worth_label="at cost",
        )

    def check(self, tx: Tx, change: Receipt) -> None:
        if not change.lines:
            raise Refusal("No quantity is above 0, so there is nothing to receive.")
        came = _quantities(change)
        # Taking a receipt back is the one thing that an order which is no longer open allows.
        order = (open_order if sum(came.values()) > 0 else orders.get)(tx, change.number)
        for line in orders.lines(tx, order.id):
            if not 0 <= line.received + came.get(line.product_id, 0) <= line.quantity:
                raise Conflict(
                    f"{line.sku}: {line.received:,} of {line.quantity:,} are received already, so the most allowed is "
                    f"{line.quantity - line.received:,}. Was this delivery booked in before?"
                )
        for earlier in () if change.again else proposals.approved_today(tx, self.kind):
            proposal = proposals.get(tx, earlier)
            if proposal.terms["number"] == change.number and _quantities(self.change(tx, proposal)) == came:
                raise Conflict(
                    f"{proposal.decided_by} booked in just this delivery today. "
                    "If a second one came, confirm that (--again)."
                )

    def apply(self, tx: Tx, proposal: Proposal, change: Receipt) -> str:
        order = orders.get(tx, change.number)
        orders.mark_in_count(
            tx, order.id, [each.product_id for each in change.lines if each.counted and each.quantity < 0]
        )
        orders.receive(tx, order, _quantities(change), change.counted)
        units, rest = (
            sum(_quantities(change).values()),
            sum(line.quantity - line.received for line in orders.lines(tx, order.id)),
        )
        verb = "Received" if units > 0 else "Took back"
        return f"{verb} {words.count(abs(units), 'unit')} on {order.number}, with {rest:,} outstanding."

    def inverse(self, tx: Tx, proposal: Proposal, change: Receipt) -> tuple["ReceiveOrder", Receipt]:
        back = [
            line.model_copy(update={"quantity": -line.quantity, "why": "Undoes a receipt."}) for line in change.lines
        ]
        return self, Receipt(number=change.number, lines=back, counted=change.counted, again=True)
