"""The read tools that drafts start from."""

from datetime import date

from tminus.db import catalogue, history, orders, proposals
from tminus.db.database import Tx
from tminus.domain.calendar import Event
from tminus.domain.forecast import HISTORY_DAYS
from tminus.domain.outlook import Outlook
from tminus.tools.read import read_tool


@read_tool
def get_outlook(tx: Tx, event: Event, until: date) -> Outlook:
    # Every product, not only the event's: the season is the whole shop's.
    products = catalogue.products(tx)
    past = history.load(tx, [product.id for product in products], HISTORY_DAYS)
    in_event = catalogue.tagged(tx, event.tag)
    return Outlook(tx.store, event, tx.today, until, products, in_event, past, orders.arrivals(tx))


@read_tool
def get_declined_orders(tx: Tx, event: Event) -> dict[int, str]:
    """For each product whose latest order for this event was not placed, what became of that order."""
    declined: dict[int, str] = {}
    for summary in proposals.of_event(tx, event.id):
        if summary.kind == "purchase_order" and summary.status in ("rejected", "expired") and not summary.replaced_by:
            proposal = proposals.get(tx, summary.id)
            fate = "was rejected" if proposal.status == "rejected" else "expired"
            sentence = f"The order from {proposal.terms['supplier']} {fate}."
            declined |= {line["product_id"]: sentence for line in proposals.lines(tx, proposal)}
    return declined
