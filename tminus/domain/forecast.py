"""A seasonal average: each product's recent daily rate, bent by how the same weeks went last year."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

Units = NDArray[np.float64]

RECENT_DAYS = 56
YEAR = 364
"""Whole weeks, so that last year's Friday is a Friday."""
HISTORY_DAYS = YEAR + RECENT_DAYS
OFF_SEASON_SHARE = 0.02
LEAST_SEASON_UNITS = 30


@dataclass(frozen=True)
class History:
    """Units sold per product (rows) and day (columns), over the days that the data covers."""

    first_day: date
    units: NDArray[np.float32]
    in_stock: NDArray[np.bool_]

    @property
    def days(self) -> int:
        return int(self.units.shape[1])

    @property
    def end(self) -> date:
        """The first day that is not covered."""
        return self.first_day + timedelta(self.days)


@dataclass(frozen=True)
class Forecast:
    rate: Units
    """Units a day, lately."""
    daily: Units
    """Expected units per product and day."""
    off_season: NDArray[np.bool_]
    seasonal: bool
    """Whether the history reaches back far enough to know a season."""


class _Windows:
    """Sums and daily rates over any span of the history, counting only days when the product could sell."""

    def __init__(self, history: History) -> None:
        units = _without_bulk_orders(np.maximum(history.units, 0))
        launched = np.maximum.accumulate(units > 0, axis=1)
        self.days = history.days
        self._units = np.pad(units.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
        on_sale = launched & (history.in_stock | (units > 0))
        self._on_sale = np.pad(on_sale.cumsum(axis=1, dtype=np.int16), ((0, 0), (1, 0)))

    def _span(self, start: int, stop: int) -> tuple[int, int]:
        return min(max(start, 0), self.days), min(max(stop, 0), self.days)

    def sold(self, start: int, stop: int) -> Units:
        start, stop = self._span(start, stop)
        return np.asarray(self._units[:, stop] - self._units[:, start])

    def on_sale(self, start: int, stop: int) -> NDArray[np.int16]:
        start, stop = self._span(start, stop)
        return np.asarray(self._on_sale[:, stop] - self._on_sale[:, start])

    def rate(self, start: int, stop: int) -> Units:
        # A product launched yesterday has one day's sales, which is not yet a daily rate.
        return self.sold(start, stop) / np.maximum(self.on_sale(start, stop), min(14, stop - start, self.days))

    def shop_rate(self, start: int, stop: int) -> float:
        start, stop = self._span(start, stop)
        return float(self.sold(start, stop).sum()) / max(stop - start, 1)


def _without_bulk_orders(units: NDArray[np.float32]) -> NDArray[np.float32]:
    """A product's best day counts for at most three times its second best: once is not a habit."""
    if units.shape[1] < 2:
        return units
    second_best = np.partition(units, -2, axis=1)[:, -2:-1]
    return np.minimum(units, np.maximum(3 * second_best, 10))


def forecast(history: History, start: date, days: int) -> Forecast:
    products = history.units.shape[0]
    daily = np.zeros((products, days))
    off_season = np.zeros((products, days), dtype=np.bool_)
    if history.days == 0:
        return Forecast(np.zeros(products), daily, off_season, seasonal=False)

    past = _Windows(history)
    end = history.days
    rate = _recent(past, end)
    shop_then = (past.shop_rate(end - YEAR - RECENT_DAYS, end - YEAR) + past.shop_rate(end - YEAR - 28, end - YEAR)) / 2
    seasonal = end - YEAR >= 14 and shop_then > 0
    if not seasonal:
        return Forecast(rate, daily + rate[:, None], off_season, seasonal)

    rate_then = _recent(past, end - YEAR)
    has_own_season = past.on_sale(0, end - YEAR) >= min(28, end - YEAR - 7)
    # The shop's season weighs as much as a product selling this many a day: slow sellers follow the shop.
    shop_weight = rate + 1
    offset = (start - history.first_day).days
    for column in range(days):
        then = end - YEAR + (offset + column - end) % YEAR
        shop = past.shop_rate(then - 3, then + 4) / shop_then
        own = (past.rate(then - 10, then + 11) + shop_weight * shop) / (rate_then + shop_weight)
        off_season[:, column] = _season_over(past, then)
        daily[:, column] = rate * np.where(has_own_season, own, shop)
    daily[off_season] = 0
    return Forecast(rate, daily, off_season, seasonal)


def _recent(past: _Windows, end: int) -> Units:
    """The last eight weeks, in which the last four count most."""
    eight_weeks = past.rate(end - RECENT_DAYS, end)
    four_weeks = np.where(past.on_sale(end - 28, end) >= 14, past.rate(end - 28, end), eight_weeks)
    return (eight_weeks + four_weeks) / 2


def _season_over(past: _Windows, then: int) -> NDArray[np.bool_]:
    """Last year it had sold well up to this day, and then hardly at all for eight weeks in stock."""
    this_season = past.sold(past.days - YEAR - RECENT_DAYS, then)
    stop = then + RECENT_DAYS
    stopped = past.sold(then, stop) <= OFF_SEASON_SHARE * np.minimum(this_season, past.sold(then - YEAR // 2, then))
    could_sell = past.on_sale(then, stop) >= RECENT_DAYS // 2
    # Selling now, in weeks when it did not last year, shows that the gap was no season.
    was_selling = past.sold(past.days - YEAR - 14, stop) > 0
    return stopped & could_sell & was_selling & (this_season >= LEAST_SEASON_UNITS)
