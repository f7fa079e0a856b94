"""How much more a product sells at a discount."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.cleaning import Sales
from tminus.domain.demand.history import PERIOD_DAYS, Floats, History, Ints, Mask
from tminus.domain.demand.smoothing import bell, category_totals, ratio

ASSUMED_RESPONSE = 1.5
"""Percent more units for each percent off."""
ASSUMED_DOUBT = 0.5
MEASURED_DOUBT = 0.4
LEAST_CUT = 0.05
LEAST_SALES = 3
"""With fewer separate sales, a discount cannot be told from the occasion on which it was given."""
REGULAR_DAYS = 70
"""A price that has held this long is the regular price."""
POSTED = {"day": 0.5, "week": 0.3, "month": 0.3}
"""The share of cuts that must hold. Most sales outlast a day, but many last one week."""
MOST_PRODUCTS_SAMPLED = 500
SPREAD_BETWEEN_PRODUCTS = 0.5
STEEPEST = 8.0
ROUNDS = 6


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

    fatigue: float = 0.0
    """The share of a discount's pull that is gone a week later, since shoppers have stocked up."""

    def lift(self, discount: Floats | float, week_before: Floats | float = 0.0) -> Floats:
        """The multiplier on units for a fraction off, per product."""
        off = np.clip(discount, -1, 1)
        seen = np.minimum(off, self.deepest)
        fresh = seen - self.fatigue * np.minimum(week_before, self.deepest)
        return np.asarray(np.exp(self.slope * fresh) * (1 + self.slope * (off - seen)))


@dataclass(frozen=True)
class Discounts:
    off: Floats | None
    """The fraction off, shaped like the history, if there ever was any."""
    regular_price: Floats
    """Per product, lately; NaN unless the history shows posted prices."""


def past_discounts(history: History) -> Discounts:
    off, regular_now = None, np.full(len(history.units), np.nan)
    reach = max(3, round(REGULAR_DAYS / PERIOD_DAYS[history.period]))
    if history.price is not None and _share_of_cuts_that_hold(history.price, reach) >= POSTED[history.period]:
        price = _carried_forward(history.price)
        # Every dip shorter than `reach` is filled in.
        regular = _running(np.fmin, _running(np.fmax, price, reach)[:, ::-1], reach)[:, ::-1]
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


def _running(combine: np.ufunc, values: Floats, reach: int) -> Floats:
    """The least or greatest of each `reach` periods up to and including a column."""
    values, covered = values.copy(), 1
    while covered < reach:
        shift = min(covered, reach - covered)
        values[:, shift:] = combine(values[:, shift:], values[:, :-shift])
        covered += shift
    return values


def _share_of_cuts_that_hold(price: Floats, reach: int) -> float:
    """A posted cut is still there in the next period. A large order's price is gone with that order."""
    price = price[:: -(-len(price) // MOST_PRODUCTS_SAMPLED)]
    carried = _carried_forward(price)
    # The lowest price of late, so that falling back to the usual price from a dear one is no cut.
    lowest = _running(np.fmin, carried, max(2, reach // 4))
    cut = (price[:, 1:-1] > 0) & (price[:, 1:-1] < (1 - LEAST_CUT) * lowest[:, :-2]) & (price[:, 2:] > 0)
    held = cut & (np.abs(price[:, 2:] - price[:, 1:-1]) <= 0.002 * price[:, 2:])
    return float(held.sum() / cut.sum()) if held.sum() >= LEAST_SALES else 0.0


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
    depth = off[rows]
    earlier = week_before(history, depth)
    # Days of one week with the same discounts are taken together, which spares most of the work.
    changed = (np.diff(depth, prepend=np.float32(-1)) != 0).any(axis=0) | (
        np.diff(earlier, prepend=np.float32(-1)) != 0
    ).any(axis=0)
    starts = np.flatnonzero(changed | (np.arange(history.periods) % (7 if history.period == "day" else 1) == 0))
    units, on_sale = (np.add.reduceat(part[rows], starts, 1, np.float32) for part in (sales.units, sales.on_sale))
    depth, earlier = depth[:, starts], earlier[:, starts]
    around = bell(history.periods, max(2, REGULAR_DAYS / PERIOD_DAYS[history.period]))[np.ix_(starts, starts)]
    nearby = ratio(np.sign(on_sale), on_sale @ around)

    def local(totals: Floats) -> Floats:
        return np.asarray(totals @ around * nearby)

    depth_contrast, earlier_contrast = depth - local(depth * on_sale), earlier - local(earlier * on_sale)
    slope, fatigue = np.full(len(off), float(assumed)), 0.0
    score, information = np.zeros(len(off)), np.zeros(len(off))
    for _ in range(ROUNDS):
        own = slope[rows, None].astype(np.float32)
        lift = np.exp(own * (depth - fatigue * earlier))
        expected = local(units / lift) * lift * on_sale
        # Bounded on both sides, so that one runaway week does not set the slope.
        error = ratio(2 * (units - expected) * (expected + 1), (units + expected + 2) * expected)
        weight = expected / (1 + 0.25 * expected)
        contrast = depth_contrast - fatigue * earlier_contrast
        score[rows] = (contrast * error * weight).sum(axis=1)
        information[rows] = (contrast**2 * weight).sum(axis=1)
        slope = _pooled(information * slope + score, information, history.category, assumed)
        pull = -own * earlier_contrast
        error -= (slope[rows, None].astype(np.float32) - own) * contrast
        known = float((pull**2 * weight).sum())
        fatigue = min(max((known * fatigue + float((pull * error * weight).sum())) / (known + 100), 0), 0.5)
    if information.sum() < 1:
        return default
    return Response(
        slope, assumed=False, deepest=float(np.quantile(off[cut], 0.98)), doubt=MEASURED_DOUBT, fatigue=fatigue
    )


def week_before(history: History, off: Floats) -> Floats:
    earlier = np.zeros_like(off)
    if history.period != "month":
        week = 7 if history.period == "day" else 1
        earlier[:, week:] = off[:, :-week]
    return earlier


def _pooled(evidence: Floats, information: Floats, category: Ints, assumed: float) -> Floats:
    """A product leans on its category, the category on the shop, and the shop on the default."""
    shop = (evidence.sum() + assumed) / (information.sum() + 1)
    prior = SPREAD_BETWEEN_PRODUCTS**-2
    others, their_information = (category_totals(part, category) - part for part in (evidence, information))
    kin = (others + prior * shop) / (their_information + prior)
    return np.asarray(np.clip((evidence + prior * kin) / (information + prior), 0, STEEPEST))
