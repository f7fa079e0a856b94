"""The write tool that hands a shop order to its buyer, or cancels it."""

from tminus.db import services
from tminus.db.database import Tx
from tminus.db.shop import holds, orders
from tminus.domain import words
from tminus.domain.proposal import Preview, Proposal
from tminus.domain.refusal import Conflict, NotFound
from tminus.domain.shopping.quotes import HandOver
from tminus.tools.columns import SOLD
from tminus.tools.write import WriteTool

NOTICE = "shop_order"


def waiting_order(tx: Tx, number: int) -> orders.Order:
    order = orders.numbered(tx, number)
    if order is None:
        raise NotFound(f"The shop has no order {orders.label(number)}.")
    if order.status != "placed":
        raise Conflict(f"Order {order.label} is already {order.status.replace('_', ' ')}.")
    return order


class CloseShopOrder(WriteTool[HandOver]):
    name = "close_shop_order"
    kind = "shop_order"
    columns = SOLD
    arguments = HandOver

    def preview(self, tx: Tx, change: HandOver) -> Preview:
        units = words.count(sum(line.quantity for line in change.lines), "unit")
        return Preview(
            title=f"{'Cancel' if change.cancel else 'Hand over'} order {orders.label(change.number)}",
            summary=f"{units} {'can be sold again' if change.cancel else 'to the buyer'}.",
        )

    def check(self, tx: Tx, change: HandOver) -> None:
        waiting_order(tx, change.number)

    def apply(self, tx: Tx, proposal: Proposal, change: HandOver) -> str:
        order = waiting_order(tx, change.number)
        orders.close(tx, order, "cancelled" if change.cancel else "handed_over")
        holds.release_order(tx, order.id)
        if not orders.count_waiting(tx):
            orders.dismiss_notices(tx, NOTICE)
        if change.cancel:
            return f"Cancelled order {order.label}. Its stock can be sold again."
        if platform := services.find(tx, "platform"):
            # The sale goes through the platform's till, which lowers the count. Doing so here would do it twice.
            return f"Handed over order {order.label}. Ring it up in {platform.name}, which keeps the stock."
        orders.hand_over(tx, {line.product_id: line.quantity for line in change.lines})
        return f"Handed over order {order.label}. Ring it up in your till: your stock follows its sales."
