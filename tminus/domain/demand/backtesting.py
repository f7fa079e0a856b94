"""How the forecast would have done on the shop's own past, beside two rules of thumb."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from tminus.domain.demand.forecaster import fit
from tminus.domain.demand.history import PERIOD_DAYS, PERIODS_A_YEAR, Floats, History
from tminus.domain.demand.offers import as_promotions, past_offers
from tminus.domain.demand.response import ASSUMED_RESPONSE
from tminus.domain.demand.smoothing import ratio

WINDOW_DAYS = 28


@dataclass(frozen=True)
class Score:
    """`wape` and `bias` are fractions of the units sold."""

    units: float
    """The shop's total, as this method forecast it."""
    wape: float
    bias: float


@dataclass(frozen=True)
class Comparison:
    first_day: date
    last_day: date
    products: int
    """Those that had sold before and were in stock throughout; overall, summed over the windows."""
    actual: float
    forecast: Score
    moving_average: Score
    last_year: Score | None
    """`None` unless the history reaches back a year before every window compared."""
    coverage: float
    """The share of products whose sales stayed within the 0.9 quantile."""


@dataclass(frozen=True)
class Backtest:
    windows: tuple[Comparison, ...] = ()
    overall: Comparison | None = None


def backtest(history: History, windows: int = 6, assumed_response: float = ASSUMED_RESPONSE) -> Backtest:
    """Each window is forecast from what was known before it, and the offers that the store had planned."""
    size, year = max(1, round(WINDOW_DAYS / PERIOD_DAYS[history.period])), PERIODS_A_YEAR[history.period]
    results, tables = [], []
    for start in range(history.periods - windows * size, history.periods, size):
        if start < size:
            continue
        span = slice(start, start + size)
        first, last = history.start_of(start), history.start_of(start + size) - timedelta(1)
        forecaster = fit(history.before(start), assumed_response)
        through = history.before(start + size)
        demand = forecaster.window(first, last, as_promotions(through, past_offers(through)[0], start))
        actual = np.maximum(history.units[:, span].sum(axis=1, dtype=np.float64), 0)
        average = _total(history, start - size, size)
        last_year = _total(history, start - year, size) if start >= year else np.full(len(actual), np.nan)
        scored = np.isfinite(actual) & history.in_stock[:, span].all(axis=1) & ~forecaster.borrowed
        # Long-dead products are easy to get right, and would flatter the coverage.
        scored &= ~forecaster.dormant | (actual > 0) | (demand.expected >= 0.5) | (last_year > 0)
        if actual[scored].sum() > 0:
            tables.append(np.array([actual, demand.expected, average, last_year, demand.quantile(0.9)])[:, scored])
            results.append(_compare(first, last, tables[-1]))
    if not results:
        return Backtest()
    return Backtest(tuple(results), _compare(results[0].first_day, results[-1].last_day, np.hstack(tables)))


def _total(history: History, start: int, size: int) -> Floats:
    units = history.units[:, start : start + size]
    return np.maximum(ratio(np.nansum(units, axis=1, dtype=np.float64), np.isfinite(units).mean(axis=1)), 0)


def _compare(first: date, last: date, table: Floats) -> Comparison:
    actual, forecast, average, last_year, high = table
    sold = float(actual.sum())

    def score(units: Floats) -> Score:
        return Score(float(units.sum()), float(np.abs(units - actual).sum()) / sold, float(units.sum()) / sold - 1)

    year_ago = None if np.isnan(last_year).any() else score(last_year)
    covered = float(np.mean(actual <= high))
    return Comparison(first, last, len(actual), sold, score(forecast), score(average), year_ago, covered)
