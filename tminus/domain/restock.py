"""Turning needs into one order per supplier, for an event or for every day."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal

from tminus.domain import words
from tminus.domain.budget import Cut, fit_to_limits
from tminus.domain.calendar import Event
from tminus.domain.catalogue import Part, Product, Supplier
from tminus.domain.charts import Charts
from tminus.domain.money import Currency
from tminus.domain.needs import Need
from tminus.domain.orders import NO_COST, NO_SUPPLIER, PurchaseOrder, order_quantity
from tminus.domain.outlook import Outlook
from tminus.domain.proposal import Draft, Evidence, Line, Suggestion
from tminus.domain.store import Store
from tminus.domain.timetable import DAY, Timetable, arrival, next_restock
from tminus.domain.wishes import Wishes

TOP_UP_STEPS = 200


@dataclass(frozen=True)
class Request:
    """Whom to order from, and until when each of their products must last."""

    suppliers: Sequence[Supplier]
    cover_until: Mapping[int, date]
    unsupplied: Sequence[int]
    """Products that would be planned too, if they had a supplier."""
    event: Event | None = None
    wishes: Wishes = field(default_factory=Wishes)
    draft_number: int = 1
    catalogue: Sequence[Product] = ()
    """All of the store's products, so that they are read once."""


def products_for(event: Event, products: Sequence[Product], parts: Sequence[Part]) -> list[Product]:
    """The event's own, and those that its bundles hold."""
    covered = {product.id for product in products if event.covers(product)}
    covered |= {part.product_id for part in parts if part.bundle_id in covered}
    return [product for product in products if product.id in covered]


def _unsupplied(products: Sequence[Product]) -> list[int]:
    return [product.id for product in products if product.supplier_id is None]


def without_supplier(outlook: Outlook, request: Request) -> list[Line]:
    rows = (outlook.row_of[key] for key in request.unsupplied)
    wanted = (outlook.products[row] for row in rows if not (outlook.aside[row] or row in outlook.parts))
    return [Line.of(product, NO_SUPPLIER) for product in wanted if product.status != "discontinued"]


def running_out(outlook: Outlook, left_out: Sequence[Line]) -> list[Line]:
    """Those that were left out for a cause which the merchant can mend, and have less than two weeks of stock."""

    def is_short(row: int) -> bool:
        supply = outlook.stock[row] + outlook.incoming[row].sum()
        return outlook.products[row].on_hand is not None and supply + 1 <= 14 * outlook.forecaster.rate[row]

    mendable = (line for line in left_out if isinstance(line, Cut) or line.why in (NO_COST, NO_SUPPLIER))
    return [line for line in mendable if is_short(outlook.row_of[line.product_id])]


def event_request(timetable: Timetable, suppliers: Sequence[Supplier], products: Sequence[Product]) -> Request:
    until = {supplier.id: timetable.cover_until(supplier) for supplier in suppliers}
    cover = {product.id: until[product.supplier_id] for product in products if product.supplier_id in until}
    return Request(sorted(suppliers, key=timetable.order_by), cover, _unsupplied(products), timetable.event)


def everyday_request(
    store: Store,
    now: datetime,
    suppliers: Sequence[Supplier],
    products: Sequence[Product],
    event_orders: Mapping[int, datetime],
) -> Request:
    """Until the next round could deliver. `event_orders` says when an event's order for a product is next drafted."""
    next_round = next_restock(now, store, store.settings.restock_weeks or 1)
    leads, cover = {supplier.id: supplier.lead_days(store.settings) for supplier in suppliers}, {}
    for product in products:
        next_order = min(next_round, event_orders.get(product.id, next_round))
        if product.supplier_id in leads and store.day_of(next_order) > store.day_of(now):
            cover[product.id] = arrival(next_order, leads[product.supplier_id], store) - DAY
    return Request(suppliers, cover, _unsupplied(products))


def plan_orders(
    outlook: Outlook,
    request: Request,
    needs: Sequence[Need],
    left_out: Sequence[Line],
    committed: Decimal,
    last_number: int,
) -> list[Draft[PurchaseOrder]]:
    """A draft per supplier. One with no lines only explains what was left out."""
    store, event = outlook.store, request.event
    own_needs: dict[int | None, list[Need]] = {supplier.id: [] for supplier in request.suppliers}
    own_left_out: dict[int | None, list[Line]] = {supplier.id: [] for supplier in request.suppliers}
    for line in left_out:
        own_left_out[outlook.products[outlook.row_of[line.product_id]].supplier_id].append(line)
    for need in needs:
        if not request.wishes.skips(need.product):
            own_needs[need.product.supplier_id].append(need)
        elif need.quantity:
            own_left_out[need.product.supplier_id].insert(0, Line.of(need.product, "You asked to leave it out."))
    orders = []
    for supplier in request.suppliers:
        order = PurchaseOrder.empty(supplier, store, event.first_day if event else None, last_number)
        lines = [
            order.line(
                need.product,
                need.quantity,
                need.why,
                flag=need.flag,
                in_stock=need.stock,
                on_order=need.on_order,
                expected=need.expected,
                would_sell=need.would_sell,
                unit_margin=need.unit_margin,
            )
            for need in own_needs[supplier.id]
            if need.quantity
        ]
        orders.append(
            order.model_copy(update={"lines": lines, "wishes": request.wishes, "draft_number": request.draft_number})
        )
    charts, drafts, nobodys = (
        Charts(outlook),
        [],
        [line.sku or line.title for line in without_supplier(outlook, request)],
    )
    for supplier, (order, cuts) in zip(request.suppliers, fit_to_limits(orders, store, committed), strict=True):
        order = order.with_lines(sorted(order.lines, key=lambda line: -line.total))
        evidence = _explain(outlook, supplier, order, cuts, event)
        if nobodys:
            evidence.notes.append(f"In no order, for lack of a supplier: {words.some(nobodys)}.")
        if uncosted := [line.sku for line in own_left_out[supplier.id] if line.why == NO_COST]:
            evidence.warnings.append(f"Not ordered, for lack of a cost: {words.some(uncosted)}.")
        evidence.charts = charts.of(order.lines)
        if order.lines and order.below_minimum and not cuts:
            evidence.suggestions = _top_up(order, own_needs[supplier.id])
        order_by = Timetable(event, store).order_by(supplier) if event else None
        drafts.append(Draft(order, evidence, [*cuts, *own_left_out[supplier.id]], order_by))
    return drafts


def _top_up(order: PurchaseOrder, needs: Sequence[Need]) -> list[Suggestion]:
    """Adds packs of whatever would be sold soonest, until the supplier's minimum is met."""
    ordered = {line.product_id: line.quantity for line in order.lines}
    step, missing, raised = order.below_minimum / TOP_UP_STEPS, order.below_minimum, {}

    def next_step(number: int) -> tuple[float, int, int, Decimal]:
        need = needs[number]
        product, has = need.product, ordered.get(need.product.id, 0)
        price = order.line(product, 0, "").supplier_price
        quantity = order_quantity(has + math.ceil(step / price), product.pack_size, product.min_order_qty)
        return (need.stock + need.on_order + quantity) / need.rate, number, quantity, (quantity - has) * price

    queue = sorted(next_step(number) for number, need in enumerate(needs) if need.rate > 0)
    days = 0.0
    while queue and missing > 0:
        days, number, quantity, cost = heapq.heappop(queue)
        product = needs[number].product
        ordered[product.id], raised[product.id], missing = quantity, product.title, missing - cost
        heapq.heappush(queue, next_step(number))
    if missing > 0:
        return []
    added = Currency(order.currency).round(order.below_minimum - missing)
    text = (
        f"{Currency(order.currency).show(added)} more of what sells soonest would meet the minimum: "
        f"{words.some(list(raised.values()), 3)}. It should sell within {words.count(math.ceil(days), 'day')}."
    )
    return [Suggestion(text=text, button="Add the top-up", edits={f"#{key}": str(ordered[key]) for key in raised})]


def _explain(
    outlook: Outlook, supplier: Supplier, order: PurchaseOrder, cuts: Sequence[Cut], event: Event | None
) -> Evidence:
    store, evidence = outlook.store, outlook.evidence()
    lead = words.count(order.lead_days, "day")
    cover = (
        f"to {words.day(Timetable(event, store).cover_until(supplier))}, "
        "when an order placed after the event could arrive"
        if event
        else "until the next order could arrive"
    )
    evidence.notes[:0] = [
        f"It covers from today {cover} ({lead} lead time).",
        "Each quantity weighs the margin lost on a unit short against a unit left over, which is taken to cost "
        f"{words.percent(store.settings.leftover_cost)} of what you paid (the setting leftover_cost).",
    ]
    if order.exchange_rate != 1:
        evidence.notes.append(
            f"{supplier.name} is paid in {order.currency}, at {order.exchange_rate} {store.currency_code} each."
        )
    if supplier.lead_time_days is None:
        evidence.warnings.append(f"{supplier.name} has no lead time on file, so {lead} is assumed.")
    if cuts:
        lost = store.currency.show(sum((cut.lost_margin for cut in cuts), Decimal(0)))
        evidence.warnings.append(
            f"Your limits cut {words.count(len(cuts), 'line')}, which loses about {lost} of margin."
        )
    return evidence
