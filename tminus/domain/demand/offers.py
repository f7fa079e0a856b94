"""What shoppers were offered, or will be: discounts, promotions and advertising."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import timedelta

import numpy as np

from tminus.domain.demand.history import PERIOD_DAYS, Floats, History, Ints, Promotion

LEAST_CUT = 0.05
LEAST_SALES = 3
"""With fewer separate sales, a discount cannot be told from the occasion on which it was given."""
REGULAR_DAYS = 70
"""A price that has held this long is the regular price."""
POSTED = {"day": 0.5, "week": 0.3, "month": 0.3}
"""The share of cuts that must hold. Most sales outlast a day, but many last one week."""
MOST_PRODUCTS_SAMPLED = 500
MOST_REPRICING = 0.4


@dataclass(frozen=True)
class Offers:
    """Tables are periods (or days) by products."""

    off: Floats
    """The fraction off the regular price."""
    earlier: Floats | None = None
    """The same, a week before."""
    promoted: Floats | None = None
    """From 0 to 1. NaN, or no table, stands for what was usual at that discount."""
    featured: Floats | None = None
    dearer: Floats | None = None
    """The logarithm of the regular price over today's."""

    def tables(self) -> dict[str, Floats]:
        return {field.name: table for field in fields(self) if (table := getattr(self, field.name)) is not None}

    def during(self, periods: Ints) -> "Offers":
        return Offers(**{name: table[periods] for name, table in self.tables().items()})

    def of(self, products: Ints) -> "Offers":
        return Offers(**{name: table[:, products] for name, table in self.tables().items()})


def planned_offers(promotions: Sequence[Promotion], days: Ints, products: int) -> Offers | None:
    """For those ordinals. Where sales overlap, the deepest discount holds, and any flag that one of them gives."""

    def table(name: str, ordinals: Ints) -> Floats | None:
        values = None
        for promotion in promotions:
            on = (ordinals >= promotion.first_day.toordinal()) & (ordinals <= promotion.last_day.toordinal())
            if on.any() and (planned := getattr(promotion, name)) is not None:
                values = np.full((len(days), products), np.nan) if values is None else values
                values[on] = np.fmax(values[on], planned)
        return values

    off, earlier = table("discount", days), table("discount", days - 7)
    if off is None and earlier is None:
        return None
    return Offers(
        np.zeros((len(days), products)) if off is None else np.nan_to_num(off),
        None if earlier is None else np.nan_to_num(earlier),
        table("promoted", days),
        table("featured", days),
    )


def past_offers(history: History) -> tuple[Offers | None, Floats]:
    """If there ever were any; and today's regular prices, which are NaN unless the history shows posted prices."""
    off, dearer, regular_now = None, None, np.full(len(history.units), np.nan)
    reach = max(3, round(REGULAR_DAYS / PERIOD_DAYS[history.period]))
    if history.price is not None and _share_of_posted_cuts(history, history.price, reach) >= POSTED[history.period]:
        price = _carried_forward(history.price)
        # Every dip shorter than `reach` is filled in.
        regular = _running(np.fmin, _running(np.fmax, price, reach)[:, ::-1], reach)[:, ::-1]
        off, regular_now = np.nan_to_num(1 - price / regular), regular[:, -1].astype(np.float64)
        dearer = np.nan_to_num(np.log(regular / regular[:, -1:])).clip(-MOST_REPRICING, MOST_REPRICING).T
    edges = history.edges()
    for event in history.events:
        days = np.diff(np.clip(edges, event.first_day.toordinal(), event.last_day.toordinal() + 1))
        if days.any() and event.discount > 0 and event.products.any():
            off = np.zeros(history.units.shape, np.float32) if off is None else off
            cells = np.ix_(np.flatnonzero(event.products), np.flatnonzero(days))
            off[cells] = np.maximum(off[cells], event.discount * (days / np.diff(edges))[days > 0])
    promoted, featured = (
        flags.T.astype(np.float32) if flags is not None and (flags > 0).any() else None
        for flags in (history.promoted, history.featured)
    )
    if off is None and promoted is None and featured is None:
        return None, regular_now
    off = np.zeros(history.units.shape, np.float32) if off is None else off
    return Offers(off.T, _week_before(history, off).T, promoted, featured, dearer), regular_now


def as_promotions(history: History, offers: Offers | None, since: int) -> list[Promotion]:
    """One for each period from that column on in which anything was on offer."""
    if offers is None:
        return []
    columns = np.arange(max(since, 0), history.periods)
    offers, promotions = offers.during(columns), []
    for place, column in enumerate(columns.tolist()):
        promoted, featured = (None if table is None else table[place] for table in (offers.promoted, offers.featured))
        if any(row is not None and row.any() for row in (offers.off[place], promoted, featured)):
            first, last = history.start_of(column), history.start_of(column + 1) - timedelta(1)
            promotions.append(Promotion(first, last, offers.off[place], promoted, featured))
    return promotions


def _week_before(history: History, off: Floats) -> Floats:
    earlier = np.zeros_like(off)
    if history.period != "month":
        week = 7 if history.period == "day" else 1
        earlier[:, week:] = off[:, :-week]
    return earlier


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


def _share_of_posted_cuts(history: History, price: Floats, reach: int) -> float:
    """A posted cut is flagged, or still there in the next period. A large order's price is gone with that order."""
    stride = max(1, -(-len(price) // MOST_PRODUCTS_SAMPLED))
    price = price[::stride]
    carried = _carried_forward(price)
    # The lowest price of late, so that falling back to the usual price from a dear one is no cut.
    lowest = _running(np.fmin, carried, max(2, reach // 4))
    cut = (price[:, 1:-1] > 0) & (price[:, 1:-1] < (1 - LEAST_CUT) * lowest[:, :-2]) & (price[:, 2:] > 0)
    held = cut & (np.abs(price[:, 2:] - price[:, 1:-1]) <= 0.002 * price[:, 2:])
    for flags in (history.promoted, history.featured):
        if flags is not None:
            held |= cut & (flags[::stride, 1:-1] > 0)
    return float(held.sum() / cut.sum()) if held.sum() >= LEAST_SALES else 0.0
