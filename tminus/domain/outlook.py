"""Stock and demand, day by day from today: what every planner starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.catalogue import Part, Product, set_aside
from tminus.domain.demand import History, Promotion, fit
from tminus.domain.proposal import Evidence
from tminus.domain.store import Store

Units = NDArray[np.float64]

STALE_AFTER_DAYS = {"day": 7, "week": 14, "month": 45}


@dataclass(frozen=True, slots=True)
class Arrival:
    product_id: int
    day: date
    quantity: int


@dataclass(frozen=True)
class Facts:
    """All that is known today. The history's rows follow `products`."""

    today: date
    products: Sequence[Product]
    history: History
    parts: Sequence[Part] = ()
    arrivals: Sequence[Arrival] = ()
    movements: Sequence[Arrival] = ()
    """Deliveries and transfers that were added to a count after its day, the latest first."""
    events: Sequence[tuple[Event, Mapping[int, Decimal] | None]] = ()
    """Each with its approved prices, or `None` while those are still to be decided."""


@dataclass(frozen=True, slots=True)
class Cover:
    """Whether a product's stock sees it through an event. `stock` is `None` where it is not tracked."""

    product: Product
    baseline: float
    """Units expected at the regular price."""
    lift: float
    """The share of units more for each percent off."""
    demand: int
    stock: int | None
    """What is there for it at the start, once bundles have taken theirs."""
    days_of_stock: float

    @property
    def short(self) -> bool:
        return self.stock is not None and self.stock < max(self.demand, 1)


class Outlook:
    """Rows follow `products`, and column 0 is today.

    The row of a bundle's part counts what the bundles use of it too. Its own sales get an extra row, `own[row]`.
    """

    def __init__(self, store: Store, facts: Facts, until: date) -> None:
        self.store, self.today, self.until, self.products = store, facts.today, until, facts.products
        self.row_of = {product.id: row for row, product in enumerate(self.products)}
        self.parts: dict[int, list[tuple[int, int]]] = {}
        for part in facts.parts:
            self.parts.setdefault(self.row_of[part.bundle_id], []).append((self.row_of[part.product_id], part.quantity))
        self._part_rows = np.unique([row for held in self.parts.values() for row, _ in held]).astype(np.intp)
        self.own = np.arange(len(self.products))
        self.own[self._part_rows] = len(self.products) + np.arange(len(self._part_rows))
        self.aside = [set_aside(product, store.settings) for product in self.products]
        self._active = np.flatnonzero([product.status == "active" for product in self.products])

        self.history = self._with_bundles(facts.history)
        self.forecaster = fit(self.history, float(store.settings.sale_lift))
        self.sales = {event.id: self._promotion(event, prices) for event, prices in facts.events}
        self.promotions = list(self.sales.values())
        self.demand = self.forecaster.daily(self.today, self.column(until) + 1, self.promotions)
        self.incoming, self.overdue = np.zeros_like(self.demand), np.zeros(len(self.demand))
        for arrival in facts.arrivals:
            if arrival.day < self.today:
                self.overdue[self.row_of[arrival.product_id]] += arrival.quantity
            elif arrival.day <= until:
                self.incoming[self.row_of[arrival.product_id], self.column(arrival.day)] += arrival.quantity
        self.stock = self.padded(np.maximum(self._in_stock_today(facts.movements), 0).round())

    def padded(self, values: Sequence[float] | Units) -> Units:
        return np.pad(np.asarray(values, dtype=np.float64), (0, len(self._part_rows)))

    def column(self, day: date) -> int:
        return max((day - self.today).days, 0)

    def stock_on(self, day: date) -> Units:
        """At the start of that day, before its deliveries. An order that is overdue is not counted on."""
        stock = self.stock
        for column in range(min(self.column(day), self.demand.shape[1])):
            stock = np.maximum(stock + self.incoming[:, column] - self.demand[:, column], 0)
        return stock

    def available(self, row: int, stock: Units) -> int | None:
        """A bundle has as many as its scarcest part allows."""
        held = self.parts.get(row, [(row, 1)])
        tracked = [max(stock[part], 0) / quantity for part, quantity in held if self.products[part].on_hand is not None]
        return int(min(tracked) + 0.5) if tracked else None

    def covers(self, event: Event) -> list[Cover]:
        """For each product that the event may sell. An order that arrives after its start is no cover."""
        first = self.column(event.first_day)
        stock = self.stock_on(event.first_day) + self.incoming[:, first]
        demand = self.demand[:, first : self.column(event.last_day) + 1].sum(axis=1)
        off, response = self.sales[event.id].discount, self.forecaster.response
        baseline = demand / response.lift(off)
        typical = np.where(off > 0, off, 0.2)
        lift = (response.lift(typical, beside=off) - 1) / (100 * typical)
        spare = stock - demand
        days = (spare / np.maximum(self.forecaster.rate, 1e-3)).tolist()
        covers = []
        for row, product in enumerate(self.products):
            if event.covers(product) and not self.aside[row]:
                own = self.own[row]
                wanted = float(demand[own])
                held = self.parts.get(row, [(row, 1)])
                room = [spare[part] / quantity for part, quantity in held if self.products[part].on_hand is not None]
                there = max(round(min(room) + wanted), 0) if room else None
                covers.append(Cover(product, float(baseline[own]), float(lift[own]), round(wanted), there, days[row]))
        return covers

    def _with_bundles(self, history: History) -> History:
        if not self.parts:
            return history
        rows = np.concatenate([np.arange(len(self.products)), self._part_rows])
        units = history.units[rows]
        for bundle, held in self.parts.items():
            for part, quantity in held:
                units[part] += quantity * history.units[bundle]
        return replace(
            history,
            units=units,
            in_stock=history.in_stock[rows],
            price=None if history.price is None else history.price[rows],
            promoted=None if history.promoted is None else history.promoted[rows],
            featured=None if history.featured is None else history.featured[rows],
            category=history.category[rows],
            added=None if history.added is None else history.added[rows],
            events=[replace(event, products=event.products[rows]) for event in history.events],
        )

    def _promotion(self, event: Event, approved: Mapping[int, Decimal] | None) -> Promotion:
        """Until prices are approved, each product is taken to get as much of the discount as the limits allow."""
        settings, off = self.store.settings, np.zeros(len(self.products))
        most = float(min(event.discount, settings.deepest_discount)) / 100
        markup = float((100 + self.store.tax_included) / (100 - settings.margin_floor))
        for row, product in enumerate(self.products):
            if approved is not None and product.price:
                off[row] = 1 - float(approved.get(product.id, product.price) / product.price)
            elif product.price and event.covers(product) and not self.aside[row]:
                off[row] = max(min(most, 1 - markup * float((product.cost or 0) / product.price)), 0)
        with_bundles = np.concatenate([off, off[self._part_rows]])
        for bundle, held in self.parts.items():
            for part, _ in held:
                with_bundles[part] = max(with_bundles[part], off[bundle])
        return Promotion(event.first_day, event.last_day, with_bundles)

    def _in_stock_today(self, movements: Sequence[Arrival]) -> Units:
        """The count less what has sold since. An empty shelf sells nothing, so later deliveries survive it."""
        counted = np.array([max(product.on_hand or 0, 0) for product in self.products], dtype=np.float64)
        stock = counted - self._sold_since(
            np.arange(len(counted)), [each.counted_on or self.today for each in self.products]
        )
        rows = np.array([self.row_of[each.product_id] for each in movements], dtype=np.intp)
        came = np.zeros(len(counted))
        for row, movement, sold in zip(
            rows, movements, self._sold_since(rows, [each.day for each in movements]), strict=True
        ):
            came[row] += movement.quantity
            stock[row] = max(stock[row], min(came[row], counted[row]) - sold)
        return stock

    def _sold_since(self, rows: NDArray[np.intp], days: Sequence[date]) -> Units:
        """Recorded sales where the data covers the days, and the usual rate where it does not."""
        since, today = np.array([day.toordinal() for day in days], dtype=np.int64), self.today.toordinal()
        edges = self.history.edges()
        start = max(int(np.searchsorted(edges, since.min(initial=today), side="right")) - 1, 0)
        units = self.history.units[rows, start:]
        covered = np.diff(np.maximum(edges[start:], since[:, None]), axis=1) * ~np.isnan(units)
        recorded = (np.nan_to_num(units) * covered / np.diff(edges[start:])).sum(axis=1)
        uncovered = np.maximum(today - since - covered.sum(axis=1), 0)
        return np.asarray(np.maximum(recorded, 0) + uncovered * self.forecaster.rate[rows])

    def evidence(self) -> Evidence:
        history, response = self.history, self.forecaster.response
        if history.periods == 0:
            return Evidence(warnings=["There is no sales history, so nothing can be forecast. Import your sales."])
        last = history.end - timedelta(1)
        season = "last year's season" if self.forecaster.seasonal else "no season, since it is too short to show one"
        evidence = Evidence(
            notes=[
                f"The forecast rests on {words.count((history.end - history.first_day).days, 'day')} of sales to "
                f"{words.days(last, last)}, with {season}. Days out of stock and one-off bulk orders are set aside."
            ]
        )
        rate, new = self.forecaster.rate[self._active], self.forecaster.new[self._active]
        if (guessed := rate[new].sum()) > rate.sum() / 5:
            evidence.notes.append(
                f"{guessed / rate.sum():.0%} of the shop's forecast is for products that have never sold. They are "
                "taken for new, and follow their category. If they are not new, archive them."
            )
        if any(promotion.discount.any() for promotion in self.promotions):
            slope = f"each 1% off sells about {float(np.median(response.slope)):.1f}% more"
            evidence.notes.append(
                f"Assumed, since your prices have varied too little to measure it: {slope} (the setting sale_lift)."
                if response.assumed
                else f"Measured on your past discounts: {slope}."
            )
        if (age := (self.today - last).days) > STALE_AFTER_DAYS[history.period]:
            evidence.warnings.append(
                f"The sales data ends {age:,} days ago. The days since are unknown, so today's stock is an estimate."
            )
        return evidence
