from typing import Literal

from fastapi.responses import Response
from pydantic import Field

from tminus.actions import orders as order_actions
from tminus.actions.decisions import Decided
from tminus.db import orders
from tminus.domain.demand import Backtest
from tminus.domain.store import read_day
from tminus.tools import evidence, views
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Arguments, Limit, answer, new_router, read
from tminus.web.forms import Skip

router = new_router("stock")


class Quantities(Arguments):
    units: dict[str, str]
    """By SKU or `#product_id`."""


class Delivery(Arguments):
    units: dict[str, str] = Field(default_factory=dict)
    """Empty for all that is outstanding."""
    counted: bool = False
    again: bool = False


class OrderChange(Arguments):
    action: Literal["expect", "close", "cancel"]
    on: str = ""


@router.get("/forecast", response_model=list[evidence.ForecastLine])
def get_forecast(visit: Visit, start: str, end: str) -> Response:
    return read(
        visit, lambda tx: evidence.get_forecast(tx, read_day(start, "The first day"), read_day(end, "The last day"))
    )


@router.get("/backtest", response_model=Backtest)
def get_backtest(visit: Visit) -> Response:
    return read(visit, evidence.get_backtest)


@router.get("/orders", response_model=list[orders.PlacedOrder])
def list_orders(visit: Visit, skip: Skip = 0, limit: Limit = 100) -> Response:
    return read(visit, lambda tx: orders.listed(tx, skip, limit))


@router.post("/orders", response_model=Decided)
@needs("propose")
def draft_order(visit: Visit, given: Quantities) -> Response:
    return answer(visit, order_actions.draft_order(visit.app, visit.who, given.units))


@router.get("/orders/{number}", response_model=views.OrderView)
def get_order(visit: Visit, number: str) -> Response:
    return read(visit, lambda tx: views.get_order(tx, number))


@router.post("/orders/{number}/receive", response_model=Decided)
@needs("decide")
def receive_order(visit: Visit, number: str, given: Delivery) -> Response:
    return answer(visit, order_actions.receive(visit.app, visit.who, number, given.units, given.counted, given.again))


@router.post("/orders/{number}/change", response_model=Decided)
@needs("decide")
def change_order(visit: Visit, number: str, given: OrderChange) -> Response:
    return answer(visit, order_actions.change_order(visit.app, visit.who, number, given.action, given.on))


@router.post("/counts", response_model=Decided)
@needs("decide")
def count_stock(visit: Visit, given: Quantities) -> Response:
    return answer(visit, order_actions.count_stock(visit.app, visit.who, given.units))
