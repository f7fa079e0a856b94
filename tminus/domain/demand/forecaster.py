"""Puts rate, season and discounts together, day by day."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from tminus.domain.demand.cleaning import Sales, clean
from tminus.domain.demand.distribution import Demand, Path
from tminus.domain.demand.estimates import Estimates
from tminus.domain.demand.history import PERIOD_DAYS, Floats, History, Mask, Promotion
from tminus.domain.demand.last_year import LastYear
from tminus.domain.demand.learner import Blend, blend, learn
from tminus.domain.demand.measuring import measure
from tminus.domain.demand.offers import Offers, as_promotions, past_offers, planned_offers
from tminus.domain.demand.own_season import find_off_season, take_out_off_season
from tminus.domain.demand.response import ASSUMED_RESPONSE, Response
from tminus.domain.demand.season import find_season
from tminus.domain.demand.smoothing import Moments, ratio
from tminus.domain.demand.steps import in_steps
from tminus.domain.demand.unsold import Unsold

RECENT_DAYS = 28
DORMANT_DAYS = 180
BORROWED_DOUBT = 0.6
SHOP_DOUBT = 0.14
"""The standard error of the whole shop's level, which replaying single products does not show."""
SEASON_DOUBT = 0.6
"""The standard error of a seasonal rise or fall, as a share of it."""


def fit(history: History, assumed_response: float = ASSUMED_RESPONSE) -> "Forecaster":
    """`assumed_response` is the percent more units per percent off, for when the history cannot tell."""
    return Forecaster(history, assumed_response)


def _take_out_offers(sales: Sales, offers: Offers, response: Response) -> Floats:
    """Leaves in `sales` what would have sold at today's regular prices.

    Returns the share of each period's units that were on discount.
    """
    columns = np.flatnonzero(np.any([table.any(axis=1) for table in offers.tables().values()], axis=0))
    for part in np.array_split(columns, len(columns) // 64 + 1):
        during = offers.during(part)
        sales.units[:, part] /= np.exp(response.log_lift(during, response.crowd(during.off))).T
    return ratio(np.einsum("ij,ji->j", sales.units, offers.off > 0.01), sales.units.sum(axis=0))


class Forecaster:
    """Every array has one entry (or row) per product of the history."""

    rate: Floats
    """Units a day over the last `RECENT_DAYS` when in stock, or the borrowed rate."""
    days_out_of_stock: Floats
    """Within the last `RECENT_DAYS`."""
    borrowed: Mask
    """It has never sold, so its rate comes from its category, if that has sold anything."""
    new: Mask
    """It has never sold because it has had no time to. The rest of `borrowed` get next to nothing."""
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
            history = History(history.first_day, history.period, unknown, np.isnan(unknown), None, history.category)
        self._history = history
        sales = clean(history)
        edges = history.edges()
        recent = np.diff(np.maximum(edges, edges[-1] - RECENT_DAYS))
        lately = slice(int(np.argmax(recent > 0)), None)
        self.days_out_of_stock = np.where(history.in_stock[:, lately], 0.0, recent[lately]).sum(axis=1)
        self.borrowed = sales.last_sale < 0
        self.dormant = ~self.borrowed & (edges[-1] - edges[sales.last_sale + 1] >= DORMANT_DAYS)
        days_on_sale = np.where(sales.on_sale[:, lately], np.diff(edges)[lately], 0.0).sum(axis=1)
        rate = ratio(sales.units[:, lately].sum(axis=1), days_on_sale)

        offers, self.regular_price = past_offers(history)
        self.response = measure(history, sales, offers, assumed_response)
        discounted = np.zeros(history.periods) if offers is None else _take_out_offers(sales, offers, self.response)
        # The after-effect of these is still felt.
        self._last_week = as_promotions(history, offers, history.column_of(history.end - timedelta(7)))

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
        self._unsold = Unsold(history, sales, self.dormant)
        self.new, self.rate = self._unsold.new, self._unsold.lend(np.where(days_on_sale > 0, rate, level), 1)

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
            if offers := planned_offers([*promotions, *self._last_week], ordinals[span], self.products):
                # A spike with no discount on record was most likely last year's sale: it already holds the lift.
                held = 1 + np.maximum(rise - 1, 0) * season.unexplained[slot[span], None]
                lift = np.exp(self.response.log_lift(offers, self.response.crowd(offers.off)))
                lift = np.maximum(lift / held, np.minimum(lift, 1))
                if not self.response.assumed:
                    # The learner follows the ups and downs of ordinary weeks, which an offer's extra units do not.
                    lift += np.maximum(lift - 1, 0) * (np.clip(ratio(rates.plain_rate, rates.rate, 1), 0.5, 2) - 1)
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

    def _blend(self, step: int) -> Blend:
        step = min(step, self._year + step % self._year)
        if step not in self._blends:
            own = blend(self._estimates.cases(np.array([step], np.float32)), self._learner)
            doubt = np.where(self.borrowed, BORROWED_DOUBT, own.doubt + SHOP_DOUBT**2 * np.minimum(own.burst, 1))
            rate, plain_rate = (self._unsold.lend(each, self._step_days) for each in (own.rate, own.plain_rate))
            self._blends[step] = Blend(rate, plain_rate, self._unsold.typical(own.burst), doubt)
        return self._blends[step]
