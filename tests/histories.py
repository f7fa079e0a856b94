"""Generated sales histories for the forecaster's tests."""

from datetime import date, timedelta

import numpy as np

from tminus.domain.demand import History

TODAY = date(2027, 10, 15)
LAST_BLACK_FRIDAY = (date(2026, 11, 27), date(2026, 11, 30))
BLACK_FRIDAY = (date(2027, 11, 26), date(2027, 11, 29))


def shop(units, *, end=TODAY, period="day", in_stock=None, price=None, category=None, events=()):
    units = np.atleast_2d(np.asarray(units, dtype=np.float32))
    count = units.shape[1]
    if period == "month":
        year, month = divmod(end.year * 12 + end.month - 1 - count, 12)
        first = date(year, month + 1, 1)
    else:
        first = end - timedelta(count * (7 if period == "week" else 1))
    return History(
        first,
        period,
        units,
        np.ones(units.shape, dtype=bool) if in_stock is None else np.atleast_2d(in_stock),
        None if price is None else np.atleast_2d(np.asarray(price, dtype=np.float32)),
        np.full(len(units), -1) if category is None else np.asarray(category),
        events,
    )


def by_chance(rates, seed=1):
    return np.random.default_rng(seed).poisson(rates).astype(np.float32)


def between(first, last, days, end=TODAY):
    """Marks those days among the `days` before `end`."""
    return np.array([first <= end - timedelta(ago) <= last for ago in range(days, 0, -1)])


def a_day(forecaster, first=TODAY, last=None, promotions=()):
    days = ((last or first + timedelta(27)) - first).days + 1
    return forecaster.daily(first, days, promotions).mean(axis=1)


def black_friday_shop(products, days=420, end=TODAY, **more):
    rates = np.where(between(*LAST_BLACK_FRIDAY, days, end), 100, 10)
    return shop(by_chance(np.tile(rates, (products, 1))), end=end, **more)


def winter_rates(days):
    months = np.array([(TODAY - timedelta(ago)).month for ago in range(days, 0, -1)])
    return np.where(months >= 10, 10, 0)
