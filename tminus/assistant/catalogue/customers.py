"""Tools for customers and their orders."""

from tminus.assistant.arguments import Day, Skip, Text
from tminus.assistant.found import MOST_ROWS, Found, pick
from tminus.assistant.tool import reads
from tminus.db import audiences, customer_orders, reports
from tminus.db.database import Tx
from tminus.domain.audience import describe_audience
from tminus.domain.customer_orders import State
from tminus.domain.refusal import NotFound


@reads(
    "buyer client person shopper subscriber subscribed unsubscribed opted newsletter contact find look up bounced",
    personal=True,
)
def search_customers(tx: Tx, search: Text = "", consent: reports.Consent | None = None, skip: Skip = 0) -> Found:
    """Finds customers by name or email address, with their consent to marketing. Use it to look a person up.

    Not for how many there are: use count_subscribers.
    """
    rows = reports.customers(tx, search, consent, skip, MOST_ROWS + 1)
    return Found("Customers found." if rows else "No customer matches. Try part of the name.", rows)


@reads("how many big size mailing list newsletter people reach segment audience unsubscribed opted email")
def count_subscribers(tx: Tx) -> Found:
    """How many customers there are, and how many can be mailed: all, recent buyers and lapsed ones. Use it to choose
    a campaign's audience.

    Not for one person: use search_customers.
    """
    sizes = audiences.sizes(tx)
    rows = [{"audience": name, "who": describe_audience(name), "size": size} for name, size in sizes.items()]
    return Found("Customers and audiences.", rows, reports.customer_counts(tx))


@reads(
    "buyer client shopper bought purchased placed unshipped shipped dispatch fulfil waiting recent latest refund",
    personal=True,
)
def search_customer_orders(
    tx: Tx,
    email: Text = "",
    state: State | None = None,
    start: Day | None = None,
    end: Day | None = None,
    skip: Skip = 0,
) -> Found:
    """Orders that customers placed, newest first, by their email address, state or dates. Use it for what a customer
    bought, or what is still unfulfilled.

    Not for orders to suppliers: use list_purchase_orders.
    """
    rows = [
        pick(each, "number email placed_on state")
        | {"items": [f"{line.quantity} × {line.title}" for line in each.lines]}
        for each in customer_orders.listed(tx, "", email, state, start, end, skip, MOST_ROWS + 1)
    ]
    return Found("Customers' orders." if rows else "No order matches.", rows)


@reads("buyer client shopper where parcel package track courier shipped shipment delivery status number", personal=True)
def get_customer_order(tx: Tx, number: Text, skip: Skip = 0) -> Found:
    """One customer's order by its number: items, fulfilment, carrier and tracking. Use it for where an order is.

    Not for an order to a supplier: use get_purchase_order.
    """
    order = customer_orders.get(tx, number)
    if order is None:
        raise NotFound(f'No customer\'s order has the number "{number}". Use search_customer_orders to find it.')
    parcels = [" ".join(filter(None, (each.carrier, each.number, each.url))) for each in order.parcels]
    facts = pick(order, "email placed_on state shipped_on") | {"tracking": parcels or None}
    notes = [f"As of the import of {order.imported_on}."] if order.imported_on else []
    return Found(
        f"Order {order.number}.", [pick(each, "sku title quantity") for each in order.lines[skip:]], facts, notes
    )
