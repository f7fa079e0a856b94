"""From a request for stock to its needs and its draft orders."""

from dataclasses import dataclass, replace
from datetime import datetime

from tminus.db import catalogue, events, orders, proposals
from tminus.db.database import Tx
from tminus.db.shop.events import refused_demand
from tminus.domain.calendar import Event
from tminus.domain.catalogue import Supplier
from tminus.domain.needs import Need, find_needs
from tminus.domain.orders import PurchaseOrder
from tminus.domain.outlook import Outlook
from tminus.domain.proposal import Draft, Line
from tminus.domain.restock import Request, event_request, everyday_request, plan_orders, products_for
from tminus.domain.timetable import Timetable
from tminus.tools.evidence import get_outlook
from tminus.tools.read import read_tool


@dataclass(frozen=True)
class Assessment:
    request: Request
    outlook: Outlook
    needs: list[Need]
    left_out: list[Line]
    last_order_number: int

    def drafts(self, tx: Tx) -> list[Draft[PurchaseOrder]]:
        return plan_orders(
            self.outlook, self.request, self.needs, self.left_out, orders.committed(tx), self.last_order_number
        )


@read_tool
def get_event_request(tx: Tx, event: Event, suppliers: list[Supplier]) -> Request:
    products = catalogue.products(tx)
    request = event_request(Timetable(event, tx.store), suppliers, products_for(event, products, catalogue.parts(tx)))
    return replace(request, catalogue=products)


@read_tool
def get_everyday_request(tx: Tx, suppliers: list[Supplier], replacing: set[int] | None = None) -> Request:
    """It leaves alone what another order is waiting to buy and what is being cleared, and stops where an event's
    order takes over."""
    asked = proposals.products_in(tx, "purchase_order", ["open"]) - (replacing or set())
    products, parts = catalogue.products(tx), catalogue.parts(tx)
    event_orders: dict[int, datetime] = {}
    for event in events.planned(tx, tx.today):
        timetable = Timetable(event, tx.store)
        if event.clearance and timetable.time_of("stock") <= tx.now:
            asked |= {product.id for product in products if event.covers(product)}
        rounds = timetable.rounds(catalogue.suppliers_for(tx, event))
        ahead = {each.id: one.at for one in rounds if tx.store.day_of(one.at) >= tx.today for each in one.suppliers}
        for product in products_for(event, products, parts):
            if at := ahead.get(product.supplier_id or 0):
                event_orders[product.id] = min(at, event_orders.get(product.id, at))
    unasked = [each for each in products if each.id not in asked]
    return replace(everyday_request(tx.store, tx.now, suppliers, unasked, event_orders), catalogue=products)


@read_tool
def assess(tx: Tx, request: Request) -> Assessment:
    # Read before the orders themselves: one approved in between must count as later, not as known.
    last_number = orders.last_number(tx)
    outlook = get_outlook(tx, max([tx.today, *request.cover_until.values()]), products=request.catalogue)
    suppliers = {each.id: each for each in request.suppliers}
    needs, left_out = find_needs(outlook, tx.now, request.cover_until, suppliers, refused_demand(tx))
    return Assessment(request, outlook, needs, left_out, last_number)
