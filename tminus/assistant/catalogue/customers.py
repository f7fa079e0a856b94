"""Tools for customers and their orders."""

from tminus.assistant.arguments import Skip, Text
from tminus.assistant.found import MOST_ROWS, Found
from tminus.assistant.tool import reads
from tminus.db import audiences, reports
from tminus.db.database import Tx
from tminus.domain.audience import describe_audience


@reads("buyer client person shopper subscriber subscribed unsubscribed opted newsletter contact find look up bounced")
def search_customers(
    tx: Tx, search: Text = "", consent: reports.Consent | None = None, skip: Skip = 0
) -> Found:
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
