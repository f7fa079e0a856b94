"""Looking after purchase orders and stock by hand."""

from collections.abc import Mapping
from typing import Literal

from tminus.actions.decisions import Decided
from tminus.actions.forms import submit
from tminus.app import App
from tminus.db import orders
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain.proposal import Draft
from tminus.domain.receipts import Receipt
from tminus.domain.store import read_day
from tminus.graphs.deadlines import fresh_deadline
from tminus.graphs.resume import start_write
from tminus.tools.order_change import ChangeOrder, OrderChange
from tminus.tools.purchase_order import PlaceOrder, order_of
from tminus.tools.receipt import ReceiveOrder, draft_receipt
from tminus.tools.stock_count import AdjustStock, draft_count


def draft_order(app: App, who: Visitor, quantities: Mapping[str, str]) -> Decided:
    """It waits in the inbox, since approving it mails the supplier."""
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        order = order_of(tx, quantities)
        proposal_id = start_write(tx, PlaceOrder(), Draft(order), fresh_deadline(tx, None), by=who.person)
    return Decided(proposal_id, "open", "The order is drafted, and waits for your approval.")


def receive(
    app: App, who: Visitor, number: str, quantities: Mapping[str, str], counted: bool = False, again: bool = False
) -> Decided:
    def fill_in(tx: Tx) -> tuple[Receipt, str | None]:
        return draft_receipt(tx, number, quantities, counted, again), orders.get(tx, number).event_id

    return submit(app, who, ReceiveOrder(), fill_in)


def change_order(
    app: App, who: Visitor, number: str, action: Literal["expect", "close", "cancel"], on: str = ""
) -> Decided:
    def fill_in(tx: Tx) -> tuple[OrderChange, str | None]:
        order, day = orders.get(tx, number), read_day(on, "The date") if action == "expect" else None
        return OrderChange(number=order.number, action=action, expected_on=day), order.event_id

    return submit(app, who, ChangeOrder(), fill_in)


def count_stock(app: App, who: Visitor, counts: Mapping[str, str]) -> Decided:
    return submit(app, who, AdjustStock(), lambda tx: (draft_count(tx, counts), None))
