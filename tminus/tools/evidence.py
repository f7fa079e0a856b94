"""The read tools that drafts start from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from tminus.db import catalogue, events, history, orders, proposals, runs, sales, stock
from tminus.db.database import Tx
from tminus.domain.calendar import Event
from tminus.domain.campaign import OnOffer
from tminus.domain.catalogue import Product
from tminus.domain.demand import Backtest, backtest
from tminus.domain.outlook import Facts, Outlook
from tminus.domain.refusal import Refusal
from tminus.tools.read import read_tool

LONGEST_FORECAST_DAYS = 400


@read_tool
def get_outlook(tx: Tx, until: date, repricing: Event | None = None, products: Sequence[Product] = ()) -> Outlook:
    """`repricing` is an event whose prices are being drafted, so that earlier decisions on them do not count."""
    products = products or catalogue.products(tx)
    planned = [
        (repricing, None) if repricing and event.id == repricing.id else (event, _approved(tx, event))
        for event in events.planned(tx, tx.today, until)
    ]
    facts = Facts(
        tx.today,
        products,
        history.load(tx, products),
        catalogue.parts(tx),
        orders.arrivals(tx),
        stock.movements(tx),
        planned,
    )
    return Outlook(tx.store, facts, until)


def _approved(tx: Tx, event: Event) -> Mapping[int, Decimal] | None:
    prices = sales.approved_prices(tx, event.starts_at(tx.store), event.ends_at(tx.store), event.id)
    run = runs.find(tx, event.id)
    if not prices and (run is None or run.step in ("stock", "pricing")):
        return None
    return {product_id: price.after for product_id, price in prices.items()}


@read_tool
def get_offer(tx: Tx, outlook: Outlook, event: Event, at: datetime) -> OnOffer:
    unfinished = (sale for sale in sales.of_event(tx, event.id) if sale.ends_at > at)
    headline = max((sale.discount for sale in unfinished), default=None)
    code = sales.code_of(tx, event.id) if headline else None
    return OnOffer(outlook.covers(event), sales.approved_prices(tx, at, at), headline, code)


@read_tool
def get_declined_orders(tx: Tx, event: Event) -> dict[int, str]:
    """For each product whose latest order for this event will not be there, what became of that order."""
    declined = {
        key: f"{number} will not bring it in time." for key, number in orders.slipped(tx, event.first_day).items()
    }
    for summary in proposals.of_event(tx, event.id):
        if summary.kind == "purchase_order" and summary.status in ("rejected", "expired") and not summary.replaced_by:
            proposal = proposals.get(tx, summary.id)
            fate = "was rejected" if proposal.status == "rejected" else "expired"
            sentence = f"The order from {proposal.terms['supplier']} {fate}."
            declined |= {line["product_id"]: sentence for line in proposals.lines(tx, proposal)}
    for part in catalogue.parts(tx):
        if part.product_id in declined:
            declined[part.bundle_id] = declined[part.product_id]
    return declined


@dataclass(frozen=True)
class ForecastLine:
    sku: str
    title: str
    expected: float
    p50: int
    p90: int


@read_tool
def get_forecast(tx: Tx, first: date, last: date) -> list[ForecastLine]:
    """The own demand of each product on offer, with the planned events' discounts. The largest comes first."""
    if last < first:
        raise Refusal(f"The last day ({last}) is before the first ({first}).")
    if first <= (known := history.last_day(tx) or date.min):
        raise Refusal(f"Sales are known up to {known}, so a forecast starts after that. `tminus backtest` looks back.")
    if (last - tx.today).days > LONGEST_FORECAST_DAYS:
        raise Refusal(f"A forecast reaches {LONGEST_FORECAST_DAYS} days ahead at most, and today is {tx.today}.")
    outlook = get_outlook(tx, max(last, tx.today))
    demand = outlook.forecaster.window(first, last, outlook.promotions)
    figures = (values[outlook.own].tolist() for values in (demand.expected, demand.quantile(0.5), demand.quantile(0.9)))
    lines = [
        ForecastLine(product.sku, product.title, round(expected, 2), int(median), int(high))
        for product, expected, median, high in zip(outlook.products, *figures, strict=True)
        if product.status not in ("draft", "archived")
    ]
    return sorted(lines, key=lambda line: -line.expected)


@read_tool
def get_backtest(tx: Tx) -> Backtest:
    return backtest(history.load(tx, catalogue.products(tx)), assumed_response=float(tx.store.settings.sale_lift))
