"""Looking up a customer's order, and what to tell its buyer."""

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions.order_status import order_status
from tminus.db import customer_orders
from tminus.domain import words
from tminus.web.access import Visit, needs
from tminus.web.forms import Skip
from tminus.web.render import PAGE, page

router = APIRouter()


@router.get("/customer-orders")
@needs("propose")
def look_up(visit: Visit, q: str = "", skip: Skip = 0) -> Response:
    q = words.one_line(q)
    number, email = ("", q) if "@" in q else (q, "")
    with visit.read() as tx:
        orders = customer_orders.listed(tx, number, email, skip=skip, most=PAGE + 1)
    only = orders[0] if len(orders) == 1 and q else None
    reply = order_status(visit.app, visit.who.store_id, only.number, only.email).text if only and only.email else None
    with visit.read() as tx:
        return page(visit, tx, "customer_orders", orders=orders, reply=reply, q=q, skip=skip)
