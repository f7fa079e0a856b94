"""Purchase orders, stock counts, the forecast and its backtest."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions import orders as actions
from tminus.db import orders
from tminus.domain.store import read_day
from tminus.domain.timetable import DAY
from tminus.tools.evidence import get_backtest, get_forecast
from tminus.tools.views import get_order
from tminus.web.access import Visit, needs
from tminus.web.forms import Fields, Skip, Text, after
from tminus.web.render import PAGE, page

router = APIRouter()


@router.get("/orders")
def order_list(visit: Visit, skip: Skip = 0, q: str = "") -> Response:
    with visit.read() as tx:
        return page(visit, tx, "orders", orders=orders.listed(tx, skip, PAGE + 1, q.strip()), skip=skip, q=q.strip())


@router.post("/orders")
@needs("propose")
def new_order(visit: Visit, sku: Text = "", units: Text = "") -> Response:
    return after(visit, actions.draft_order(visit.app, visit.who, {sku.strip(): units}))


@router.post("/counts")
@needs("decide")
def count(visit: Visit, sku: Text = "", units: Text = "") -> Response:
    return after(visit, actions.count_stock(visit.app, visit.who, {sku.strip(): units}), None)


@router.get("/orders/{number}")
def order(visit: Visit, number: str) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "order", view=get_order(tx, number))


@router.post("/orders/{number}/receive")
@needs("decide")
def receive(visit: Visit, number: str, fields: Fields) -> Response:
    quantities = {name: value for name, value in fields.items() if name.startswith("#")}
    return after(
        visit, actions.receive(visit.app, visit.who, number, quantities, "counted" in fields, "again" in fields), None
    )


@router.post("/orders/{number}/{action}")
@needs("decide")
def change(visit: Visit, number: str, action: Literal["expect", "close", "cancel"], on: Text = "") -> Response:
    return after(visit, actions.change_order(visit.app, visit.who, number, action, on), None)


@router.get("/forecast")
def forecast(visit: Visit, start: str = "", end: str = "", q: str = "") -> Response:
    with visit.read() as tx:
        first = read_day(start, "The first day") if start else tx.today
        last = read_day(end, "The last day") if end else first + 27 * DAY
        wanted = q.strip().casefold()
        lines = [each for each in get_forecast(tx, first, last) if wanted in f"{each.sku} {each.title}".casefold()]
        return page(visit, tx, "forecast", lines=lines, first=first, last=last, q=q)


@router.get("/backtest")
def backtest(visit: Visit) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "backtest", result=get_backtest(tx))
