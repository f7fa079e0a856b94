"""Customers' orders: who bought, and how far each has come."""

from collections.abc import Mapping, Sequence
from datetime import date

from tminus.db.database import Tx
from tminus.domain.customer_orders import CustomerOrder, Item, Parcel, State

# An id that two customers share says nothing about whose order it is.
_EMAIL = "coalesce(o.email, (SELECT min(email) FROM customers WHERE external_id = o.customer HAVING count(*) = 1))"
_LINES = """(SELECT json_agg(json_build_array(coalesce(sku, sku_key), coalesce(title, ltrim(sku_key, '?')), units)
                            ORDER BY sku_key)
             FROM (SELECT sku_key, sum(quantity) AS units FROM order_lines l
                   WHERE l.day = o.placed_on AND l.order_id = o.sold_as
                     AND (l.customer IS NULL OR l.customer = o.customer)
                   GROUP BY 1 HAVING sum(quantity) > 0) sold
             LEFT JOIN LATERAL (SELECT sku, title FROM products p WHERE p.sku_key = sold.sku_key
                                ORDER BY status <> 'active', id LIMIT 1) named ON true)"""


def of_buyer(tx: Tx, numbers: Sequence[str], email: str) -> CustomerOrder | None:
    """The first of these numbers that is an order of this address."""
    keys = "array(SELECT order_key(n) FROM unnest(%(numbers)s::text[]) n)"
    where = f"number_key = ANY({keys}) AND {_EMAIL} = %(email)s"
    first = f"array_position({keys}, number_key), "
    return next(iter(_orders(tx, where, {"numbers": list(numbers), "email": email}, 0, 1, first)), None)


def get(tx: Tx, number: str) -> CustomerOrder | None:
    """For the merchant alone, since it asks for no address. Of two with one number, the later."""
    return next(iter(listed(tx, number=number, most=1)), None) if number else None


def listed(
    tx: Tx,
    number: str = "",
    email: str = "",
    state: State | None = None,
    since: date | None = None,
    until: date | None = None,
    skip: int = 0,
    most: int = 25,
) -> list[CustomerOrder]:
    """For the merchant alone. The latest first."""
    given = {"number": number, "email": email.strip().lower(), "state": state, "since": since, "until": until}
    conditions = {
        "number": "number_key = order_key(%(number)s)",
        "email": "(email = %(email)s OR email IS NULL AND customer = "
        f"(SELECT external_id FROM customers WHERE email = %(email)s) AND {_EMAIL} = %(email)s)",
        "state": "state = %(state)s",
        "since": "placed_on >= %(since)s",
        "until": "placed_on <= %(until)s",
    }
    return _orders(
        tx, " AND ".join(["true", *(sql for name, sql in conditions.items() if given[name])]), given, skip, most
    )


def _orders(
    tx: Tx, where: str, given: Mapping[str, object], skip: int, most: int, first: str = ""
) -> list[CustomerOrder]:
    order = f"ORDER BY {first}placed_on DESC, number_key DESC, imported_on DESC"
    rows = tx.rows(
        f"""SELECT number, {_EMAIL}, placed_on, state, shipped_on, imported_on, parcels, {_LINES}
            FROM (SELECT * FROM customer_orders o WHERE placed_on <= %(today)s AND {where} {order}
                  OFFSET %(skip)s LIMIT %(most)s) o {order}""",
        {**given, "today": tx.today, "skip": skip, "most": most},
    )
    return [
        CustomerOrder(
            number,
            email,
            placed_on,
            state,
            shipped_on,
            imported_on,
            [Parcel(*each) for each in parcels or ()],
            [Item(*each) for each in lines or ()],
        )
        for number, email, placed_on, state, shipped_on, imported_on, parcels, lines in rows
    ]
