"""How much more a product sells at a discount."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.cleaning import Sales
from tminus.domain.demand.history import PERIOD_DAYS, Floats, History, Mask
from tminus.domain.demand.smoothing import bell, category_totals, ratio

ASSUMED_RESPONSE = 1.5
"""Percent more units for each percent off."""
ASSUMED_DOUBT = 0.5
LEAST_CUT = 0.05
LEAST_SALES = 3
"""With fewer separate sales, a discount cannot be told from the occasion on which it was given."""
REGULAR_DAYS = 56
"""A price that has held this long is the regular price."""
MOST_PRODUCTS_SAMPLED = 500
SPREAD_BETWEEN_PRODUCTS = 0.7
STEEPEST = 8.0


@dataclass(frozen=True)
class Response:
    slope: Floats
    """Percent more units for the first percent off, per product."""
    assumed: bool
    """The history has too little real price variation, so `slope` is the stated default."""
    deepest: float = 0.0
    """Measured lifts compound up to the deepest discount seen, and grow in a straight line past it."""
    doubt: float = ASSUMED_DOUBT
    """The standard error of the extra units, as a share of them."""

    def lift(self, discount: Floats | float) -> Floats:
        """The multiplier on units for a fraction off, per product."""
        off = np.clip(discount, -1, 1)
        seen = np.minimum(off, self.deepest)
        return np.asarray(np.exp(self.slope * seen) * (1 + self.slope * (off - seen)))


@dataclass(frozen=True)
class Discounts:
    off: Floats | None
    """The fraction off, shaped like the history, if there ever was any."""
    regular_price: Floats
    """Per product, lately; NaN unless the history shows posted prices."""


def past_discounts(history: History) -> Discounts:
    off, regular_now = None, np.full(len(history.units), np.nan)
    reach = max(3, round(REGULAR_DAYS / PERIOD_DAYS[history.period]))
    if history.price is not None and _prices_are_posted(history.price, reach):
        price = _carried_forward(history.price)
        regular = _regular(price, reach)
        off, regular_now = np.nan_to_num(1 - price / regular), regular[:, -1].astype(np.float64)
    edges = history.edges()
    for event in history.events:
        days = np.diff(np.clip(edges, event.first_day.toordinal(), event.last_day.toordinal() + 1))
        if days.any() and event.discount > 0 and event.products.any():
            off = np.zeros(history.units.shape, np.float32) if off is None else off
            cells = np.ix_(np.flatnonzero(event.products), np.flatnonzero(days))
            off[cells] = np.maximum(off[cells], event.discount * (days / np.diff(edges))[days > 0])
    return Discounts(off, regular_now)


def _carried_forward(price: Floats) -> Floats:
    paid = price > 0
    latest = np.maximum.accumulate(paid * np.arange(price.shape[1], dtype=np.int32), axis=1)
    return np.take_along_axis(np.where(paid, price, np.float32("nan")), latest, axis=1)


def _regular(price: Floats, reach: int) -> Floats:
    """The price with every dip shorter than `reach` filled in."""

    def running(combine: np.ufunc, values: Floats) -> Floats:
        covered = 1
        while covered < reach:
            shift = min(covered, reach - covered)
            values[:, shift:] = combine(values[:, shift:], values[:, :-shift])
            covered += shift
        return values

    return running(np.fmin, running(np.fmax, price.copy())[:, ::-1])[:, ::-1]


def _prices_are_posted(price: Floats, reach: int) -> bool:
    """A posted cut holds from one period to the next. A large order's price is gone with that order."""
    price = price[:: -(-len(price) // MOST_PRODUCTS_SAMPLED)]
    paid = price > 0
    cut = paid & (price < (1 - LEAST_CUT) * _regular(_carried_forward(price), reach))
    followed = cut[:, :-1] & paid[:, 1:]
    if followed.sum() < LEAST_SALES:
        return False
    held = followed & (np.abs(price[:, 1:] - price[:, :-1]) <= 0.01 * price[:, 1:])
    by_chance = ratio(cut.sum(axis=1) * 1.0, paid.sum(axis=1) * 1.0) @ followed.sum(axis=1)
    again = (followed & cut[:, 1:]).sum()
    return bool(held.sum() >= 0.2 * followed.sum() and again - by_chance >= 0.15 * (followed.sum() - by_chance) > 0)


def measure(history: History, sales: Sales, off: Floats | None, assumed: float) -> Response:
    """Each period is compared with the weeks around it, so that neither trend nor season passes for a response."""
    default = Response(np.full(len(sales.units), float(assumed)), assumed=True)
    if off is None:
        return default
    cut: Mask = (off >= LEAST_CUT) & sales.on_sale
    occasions = (cut[:, 1:] & ~cut[:, :-1]).sum(axis=1)
    if occasions.max() < LEAST_SALES or sales.units[cut].sum() < 100:
        return default

    rows = np.flatnonzero(occasions)
    units, depth, on_sale = sales.units[rows], off[rows], sales.on_sale[rows]
    around = bell(history.periods, max(2, REGULAR_DAYS / PERIOD_DAYS[history.period]))
    slope = np.full(len(off), float(assumed))
    shop = float(assumed)
    score, information = np.zeros(len(off)), np.zeros(len(off))
    for _ in range(5):
        lift = np.exp(slope[rows, None].astype(np.float32) * depth) * on_sale
        nearby = on_sale.astype(np.float32) @ around
        expected = ratio(ratio(units, lift) @ around, nearby) * lift
        contrast = depth - ratio((depth * on_sale) @ around, nearby)
        error = ratio(units - expected, expected)
        noise = ratio(np.ones_like(expected), expected) + 0.25
        score[rows] = (contrast * np.minimum(error, 4) / noise * on_sale).sum(axis=1)
        information[rows] = (contrast**2 / noise * (expected > 0)).sum(axis=1)
        evidence = information * slope + score
        shop = (evidence.sum() + assumed) / (information.sum() + 1)
        prior = SPREAD_BETWEEN_PRODUCTS**-2
        kin = (category_totals(evidence, history.category) - evidence + prior * shop) / (
            category_totals(information, history.category) - information + prior
        )
        slope = np.clip((evidence + prior * kin) / (information + prior), 0, STEEPEST)
    if information.sum() < 1:
        return default
    return Response(slope, assumed=False, deepest=float(np.quantile(off[cut], 0.98)))
