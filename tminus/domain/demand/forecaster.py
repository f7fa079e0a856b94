"""Puts rate, season and discounts together, day by day."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from tminus.domain.demand.cleaning import Sales, clean
from tminus.domain.demand.distribution import Demand, Path
from tminus.domain.demand.estimates import Estimates
from tminus.domain.demand.history import PERIOD_DAYS, Floats, History, Ints, Mask, Promotion
from tminus.domain.demand.last_year import LastYear
from tminus.domain.demand.learner import Blend, blend, learn
from tminus.domain.demand.own_season import find_off_season, take_out_off_season
from tminus.domain.demand.response import ASSUMED_RESPONSE, Response, measure, past_discounts, week_before
from tminus.domain.demand.season import find_season
from tminus.domain.demand.smoothing import Moments, category_totals, ratio
from tminus.domain.demand.steps import in_steps

RECENT_DAYS = 28
DORMANT_DAYS = 180
BORROWED_DOUBT = 0.6
SHOP_DOUBT = 0.18
"""The standard error of the whole shop's level, which replaying single products does not show."""
SEASON_DOUBT = 0.3
"""The standard error of a seasonal rise or fall, as a share of it."""


def fit(history: History, assumed_response: float = ASSUMED_RESPONSE) -> "Forecaster":
    """`assumed_response` is the percent more units per percent off, for when the history cannot tell."""
    return Forecaster(history, assumed_response)


def _take_out_discounts(
    history: History, sales: Sales, off: Floats | None, response: Response
) -> tuple[Floats, list[Promotion]]:
    """Leaves in `sales` what would have sold at regular prices.

    Returns the share of each period's units that were on discount, and the discounts whose after-effect is still felt.
    """
    if off is None:
        return np.zeros(history.periods), []
    earlier = week_before(history, off)
    columns = np.flatnonzero(off.any(axis=0) | earlier.any(axis=0))
    for part in np.array_split(columns, len(columns) // 64 + 1):
        sales.units[:, part] /= response.lift(off[:, part].T, earlier[:, part].T).T
    last_week = [
        Promotion(history.start_of(column), history.start_of(column + 1) - timedelta(1), off[:, column].copy())
        for column in columns[columns >= history.column_of(history.end - timedelta(7))].tolist()
    ]
    return ratio(np.einsum("ij,ij->j", sales.units, off > 0.01), sales.units.sum(axis=0)), last_week


class Forecaster:
    """Every array has one entry (or row) per product of the history."""

    rate: Floats
    """Units a day over the last `RECENT_DAYS` when in stock, or the borrowed rate."""
    days_out_of_stock: Floats
    """Within the last `RECENT_DAYS`."""
    borrowed: Mask
    """It has never sold, so it follows its category, if that has sold anything."""
    dormant: Mask
    """It has sold before, but not in the last `DORMANT_DAYS`."""
    seasonal: bool
    """Whether the history is long enough to show a season."""
    response: Response
    regular_price: Floats
    """The price from which a promotion's discount is counted; NaN unless the history shows posted prices."""

    def __init__(self, history: History, assumed_response: float) -> None:
        self.products = products = len(history.units)
        if not history.units.size:
            unknown = np.full((products, 1), np.nan, np.float32)
            history = replace(history, units=unknown, in_stock=np.isnan(unknown), price=None, events=())
        self._history, self._category = history, history.category
        sales = clean(history)
        edges = history.edges()
        recent = np.diff(np.maximum(edges, edges[-1] - RECENT_DAYS))
        lately = slice(int(np.argmax(recent > 0)), None)
        self.days_out_of_stock = np.where(history.in_stock[:, lately], 0.0, recent[lately]).sum(axis=1)
        self.borrowed = sales.last_sale < 0
        self.dormant = ~self.borrowed & (edges[-1] - edges[sales.last_sale + 1] >= DORMANT_DAYS)
        days_on_sale = np.where(sales.on_sale[:, lately], np.diff(edges)[lately], 0.0).sum(axis=1)
        rate = ratio(sales.units[:, lately].sum(axis=1), days_on_sale)

        discounts = past_discounts(history)
        self.regular_price = discounts.regular_price
        self.response = measure(history, sales, discounts.off, assumed_response)
        discounted, self._last_week = _take_out_discounts(history, sales, discounts.off, self.response)

        self._off_season = find_off_season(history, sales)
        take_out_off_season(history, sales, self._off_season)
        self._season = find_season(history, sales, discounted)
        self.seasonal = self._season.known
        steps = in_steps(history, sales, self._season)
        self._step_days = 7 * steps.weeks
        last_year = LastYear(steps, history.category)
        self._year, self._learner = steps.year, learn(steps, last_year)
        self._estimates = Estimates(steps, last_year, Moments(np.arange(products), np.full(products, steps.count)))
        self._blends: dict[int, Blend] = {}
        level = self._estimates.recent.levels[1] / self._step_days
        self.rate = self._lend(np.where(days_on_sale > 0, rate, level))

    def daily(self, start: date, days: int, promotions: Sequence[Promotion] = ()) -> Floats:
        """Expected units, products by days."""
        return self.path(start, days, promotions).expected.T.astype(np.float64)

    def window(self, first: date, last: date, promotions: Sequence[Promotion] = ()) -> Demand:
        """Each product's total from `first` to `last`, both included."""
        return self.path(first, (last - first).days + 1, promotions).total()

    def season_ends(self, first: date, last: date) -> list[date | None]:
        """The last day of each product's season, if it falls between `first` and `last`."""
        ends: list[date | None] = [None] * self.products
        off = self._off_season
        for row, wait in zip(off.rows, (off.begins - 1 - first.toordinal()) % off.year, strict=True):
            if wait <= (last - first).days:
                ends[row] = first + timedelta(int(wait))
        return ends

    def path(self, start: date, days: int, promotions: Sequence[Promotion] = ()) -> Path:
        history, season = self._history, self._season
        days = max(days, 0)
        ordinals = start.toordinal() + np.arange(days)
        ahead = np.array([history.column_of(start + timedelta(day)) for day in range(days)], np.intp) - history.periods
        step = np.maximum(ahead, 0) // round(self._step_days / PERIOD_DAYS[history.period])
        slot = ahead % len(season.swing)
        expected, noise, drift = (np.empty((days, self.products), np.float32) for _ in range(3))
        for number in np.unique(step):
            span = slice(*np.searchsorted(step, [number, number + 1]))
            swing, spike, move = (
                part[slot[span], None].astype(np.float32) for part in (season.swing, season.spike, season.move)
            )
            rates = self._blend(int(number))
            rise = 1 + np.minimum(spike, 0) + season.keenness * np.maximum(spike, 0) if spike.any() else 1 + spike
            expected[span] = rates.rate / self._step_days * swing * rise
            doubt = rates.doubt + SEASON_DOUBT**2 * (np.log(np.maximum(rise, 1)) ** 2 + move**2)
            off = self._discounts(ordinals[span], promotions)
            earlier = self._discounts(ordinals[span] - 7, promotions) if self.response.fatigue else None
            if off is not None or earlier is not None:
                # A spike with no discount on record was most likely last year's sale: it already holds the lift.
                held = 1 + np.maximum(rise - 1, 0) * season.unexplained[slot[span], None]
                lift = self.response.lift(0.0 if off is None else off, 0.0 if earlier is None else earlier)
                lift = np.maximum(lift / held, np.minimum(lift, 1))
                expected[span] *= lift
                doubt = doubt + (self.response.doubt * (1 - 1 / np.maximum(lift, 1))) ** 2
                noise[span] = expected[span] * rates.burst * lift
            else:
                noise[span] = expected[span] * rates.burst
            drift[span] = expected[span] * np.sqrt(doubt)
        in_season = ~self._off_season.covers(ordinals)
        for part in (expected, noise, drift):
            part[:, self._off_season.rows] *= in_season
        return Path(expected, noise, drift)

    def _discounts(self, ordinals: Ints, promotions: Sequence[Promotion]) -> Floats | None:
        """Where sales overlap, the deepest discount holds."""
        off = None
        for promotion in [*promotions, *self._last_week]:
            on = (ordinals >= promotion.first_day.toordinal()) & (ordinals <= promotion.last_day.toordinal())
            if on.any():
                off = np.full((len(ordinals), self.products), np.nan) if off is None else off
                off[on] = np.fmax(off[on], promotion.discount)
        return None if off is None else np.nan_to_num(off)

    def _blend(self, step: int) -> Blend:
        step = min(step, self._year + step % self._year)
        if step not in self._blends:
            own = blend(self._estimates.cases(np.array([step], np.float32)), self._learner)
            doubt = np.where(self.borrowed, BORROWED_DOUBT, own.doubt + SHOP_DOUBT**2 * np.minimum(own.burst, 1))
            self._blends[step] = Blend(self._lend(own.rate), self._lend(own.burst), doubt)
        return self._blends[step]

    def _lend(self, values: Floats) -> Floats:
        """Products that never sold take their category's typical value, which one best seller cannot sway."""
        if not self.borrowed.any():
            return values
        lends = ~self.borrowed & ~self.dormant
        roots, lenders = category_totals(np.array([np.sqrt(values) * lends, lends]), self._category)
        return np.where(self.borrowed, ratio(roots, lenders) ** 2, values)
