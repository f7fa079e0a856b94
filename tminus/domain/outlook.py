"""Stock and demand, day by day from today: what every planner starts from."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import numpy as np

from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.catalogue import Product
from tminus.domain.forecast import RECENT_DAYS, History, Units, forecast
from tminus.domain.proposal import Evidence
from tminus.domain.store import Store

STALE_AFTER_DAYS = 7


@dataclass(frozen=True, slots=True)
class Arrival:
    product_id: int
    day: date
    quantity: int


@dataclass(frozen=True, slots=True)
class Cover:
    """Whether a product's stock sees it through the event. `stock` is `None` where it is not tracked."""

    product: Product
    demand: int
    stock: int | None

    @property
    def short(self) -> bool:
        return self.stock is not None and self.stock < max(self.demand, 1)


class Outlook:
    """Rows follow `products`, and column 0 is today."""

    def __init__(
        self,
        store: Store,
        event: Event,
        today: date,
        until: date,
        products: Sequence[Product],
        in_event: Collection[int],
        history: History,
        arrivals: Iterable[Arrival],
    ) -> None:
        self.event, self.today, self.products = event, today, products
        self.rows = [row for row, product in enumerate(products) if product.id in in_event]
        self.forecast = forecast(history, today, self.column(until) + 1)
        discount = min(event.discount, store.settings.deepest_discount)
        self.lift = discount * store.settings.sale_lift
        self.demand = self.forecast.daily.copy()
        self.demand[:, self.span(event.first_day, event.last_day)] *= 1 + float(self.lift) / 100
        self.incoming = np.zeros_like(self.demand)
        counted = np.array([max(product.on_hand or 0, 0) for product in products], dtype=np.float64)
        row_of = {product.id: row for row, product in enumerate(products)}
        for arrival in arrivals:
            row = row_of.get(arrival.product_id)
            if row is None or arrival.day > until:
                continue
            if arrival.day >= today:
                self.incoming[row, self.column(arrival.day)] += arrival.quantity
            elif arrival.day >= (products[row].counted_on or today):
                counted[row] += arrival.quantity
        self.stock: Units = np.maximum(counted - self._sold_since_count(history), 0).round()
        self.evidence = self._explain(history, discount)

    def column(self, day: date) -> int:
        return max((day - self.today).days, 0)

    def span(self, first: date, last: date) -> slice:
        return slice(self.column(first), self.column(last + timedelta(1)))

    def run_down(self, day: date) -> tuple[Units, Units]:
        """The stock left at the start of `day`, and the demand that an empty shelf turned away until then."""
        stock, lost = self.stock, np.zeros_like(self.stock)
        for column in range(min(self.column(day), self.demand.shape[1])):
            stock = stock + self.incoming[:, column] - self.demand[:, column]
            lost -= np.minimum(stock, 0)
            stock = np.maximum(stock, 0)
        return stock, lost

    def covers(self) -> list[Cover]:
        """For each of the event's products. An order that arrives after the start is no cover."""
        first = self.event.first_day
        stock = self.run_down(first)[0] + self.incoming[:, self.column(first)]
        demand = self.demand[:, self.span(first, self.event.last_day)].sum(axis=1)
        return [
            Cover(product, round(demand[row]), None if product.on_hand is None else round(stock[row]))
            for row in self.rows
            for product in [self.products[row]]
        ]

    def _sold_since_count(self, history: History) -> Units:
        """Recorded sales where the data covers the days, and the usual rate where it does not."""
        counted_on = np.array([(product.counted_on or self.today).toordinal() for product in self.products])
        since_count = np.arange(history.days) >= (counted_on - history.first_day.toordinal())[:, None]
        recorded = np.maximum(history.units.sum(axis=1, where=since_count, dtype=np.float64), 0)
        uncovered = self.today.toordinal() - np.maximum(counted_on, history.end.toordinal())
        return np.asarray(recorded + np.maximum(uncovered, 0) * self.forecast.rate)

    def _explain(self, history: History, discount: Decimal) -> Evidence:
        if history.days == 0:
            return Evidence(warnings=["There is no sales history, so nothing can be forecast. Import your sales."])
        last = history.end - timedelta(1)
        season = (
            "adjusted by how the same weeks went last year"
            if self.forecast.seasonal
            else "with no season, since the history is shorter than a year and two weeks"
        )
        evidence = Evidence(
            notes=[
                f"Demand is each product's daily rate over the {words.count(min(history.days, RECENT_DAYS), 'day')} "
                f"to {words.days(last, last)}, {season}."
            ]
        )
        if self.lift:
            evidence.notes.append(
                f"Assumed, not measured: {words.percent(discount)} off sells {words.percent(self.lift)} more "
                "while it lasts (the setting sale_lift)."
            )
        age = (self.today - last).days
        if age > STALE_AFTER_DAYS:
            evidence.warnings.append(
                f"The sales data ends {age} days ago, so today's stock is an estimate. Import newer sales."
            )
        return evidence
