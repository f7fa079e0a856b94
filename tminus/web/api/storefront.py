from typing import Literal

from fastapi.responses import Response

from tminus.actions import storefront
from tminus.actions.decisions import Decided
from tminus.db.shop import orders
from tminus.domain.shopping.rules import ROWS
from tminus.storefront.report import Report, report
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Arguments, Told, answer, new_router, read, tell

router = new_router("storefront")


class Values(Arguments):
    values: dict[str, str]


class ListingValues(Values):
    sku: str = ""
    tag: str = ""


@router.get("/storefront", response_model=Report)
def get_storefront_report(visit: Visit) -> Response:
    """What agents did, and what they cannot yet tell."""
    return read(visit, lambda tx: report(tx, visit.app.db.clock()))


@router.post("/storefront/enable", response_model=Told)
def enable_storefront(visit: Visit) -> Response:
    return tell(visit, storefront.set_open(visit.app, visit.who, True))


@router.post("/storefront/disable", response_model=Told)
def disable_storefront(visit: Visit) -> Response:
    return tell(visit, storefront.set_open(visit.app, visit.who, False))


@router.post("/storefront/rules", response_model=Told)
def set_shop_rules(visit: Visit, given: Values) -> Response:
    return tell(visit, storefront.set_rules(visit.app, visit.who, given.values))


@router.post("/storefront/listing", response_model=Told)
def set_listing(visit: Visit, given: ListingValues) -> Response:
    outcome = storefront.set_listing(visit.app, visit.who, given.values, given.sku, given.tag)
    return tell(visit, outcome)


@router.post("/storefront/rows/{rows}", response_model=Told)
def put_delivery_or_policy(visit: Visit, rows: Literal["deliveries", "policies"], given: Values) -> Response:
    return tell(visit, storefront.put(visit.app, visit.who, ROWS[rows], given.values))


@router.get("/storefront/orders", response_model=list[orders.Waiting])
@needs("decide")
def list_shop_orders(visit: Visit) -> Response:
    """Those that wait to be handed over."""
    return read(visit, orders.waiting)


@router.post("/storefront/orders/{label}/{how}", response_model=Decided)
@needs("decide")
def close_shop_order(visit: Visit, label: str, how: Literal["hand-over", "cancel"]) -> Response:
    return answer(visit, storefront.close_order(visit.app, visit.who, label, how == "cancel"))
