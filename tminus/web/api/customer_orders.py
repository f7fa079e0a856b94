from typing import Annotated

from fastapi import Query
from fastapi.responses import Response

from tminus.actions.order_status import OrderStatus, answer_message
from tminus.db import customer_orders
from tminus.domain.customer_orders import CustomerOrder, State
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Arguments, answer, new_router, read
from tminus.web.forms import Skip

router = new_router("customers' orders")


class OrderQuestion(Arguments):
    number: str = ""
    email: str = ""
    message: str = ""
    """What the buyer wrote, in which both are looked for."""


@router.post("/order-status", response_model=OrderStatus)
@needs("read")
def get_order_status(visit: Visit, given: OrderQuestion) -> Response:
    """Safe to show to whoever asked: a wrong address and an unknown number get the same answer."""
    return answer(visit, answer_message(visit.app, visit.who.store_id, given.message, given.number, given.email))


@router.get("/customer-orders", response_model=list[CustomerOrder])
@needs("propose")
def list_customer_orders(
    visit: Visit,
    number: str = "",
    email: str = "",
    state: State | None = None,
    skip: Skip = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """For the merchant alone. The latest first."""
    return read(visit, lambda tx: customer_orders.listed(tx, number, email, state, skip=skip, most=limit))
