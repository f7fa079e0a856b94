"""What the forecaster is told: past sales, past events and planned promotions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Period = Literal["day", "week", "month"]
Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]
Flags = Mask | Floats
"""True or false, or the share of the time for which it holds. NaN is not known."""

YEAR = 364
"""Whole weeks, so that last year's Friday is a Friday."""
HISTORY_DAYS = 3 * YEAR + 28
"""How far back to load."""
PERIOD_DAYS: dict[Period, float] = {"day": 1, "week": 7, "month": 365.25 / 12}
PERIODS_A_YEAR: dict[Period, int] = {"day": YEAR, "week": 52, "month": 12}


@dataclass(frozen=True)
class PastEvent:
    """A sale that the store ran. `discount` is a fraction, and `products` marks the rows that it covered."""

    first_day: date
    last_day: date
    discount: float
    products: Mask


@dataclass(frozen=True)
class Promotion:
    """A planned sale. `discount` is each product's fraction off its regular price, 0 if it takes no part."""

    first_day: date
    last_day: date
    discount: Floats
    promoted: Flags | None = None
    """Per product, as in `History`. `None` stands for what was usual at such a discount."""
    featured: Flags | None = None


@dataclass(frozen=True)
class History:
    """Products are rows and periods are columns. Months are calendar months."""

    first_day: date
    period: Period
    units: NDArray[np.float32]
    """Net of returns, and NaN where unknown."""
    in_stock: Mask
    price: NDArray[np.float32] | None
    """The average price paid, and NaN where nothing sold."""
    category: Ints
    """-1 for none."""
    events: Sequence[PastEvent] = ()
    promoted: Flags | None = None
    """Shaped like `units`: it was marked as a deal in the shop."""
    featured: Flags | None = None
    """Shaped like `units`: it was advertised, in a campaign or elsewhere."""
    added: Floats | None = None
    """The ordinal of the day on which each product reached T-Minus, and NaN for one that is not listed."""

    @property
    def periods(self) -> int:
        return int(self.units.shape[1])

    @property
    def end(self) -> date:
        """The first day that is not covered."""
        return self.start_of(self.periods)

    def start_of(self, column: int) -> date:
        if self.period != "month":
            return self.first_day + timedelta(column * PERIOD_DAYS[self.period])
        year, month = divmod(self.first_day.year * 12 + self.first_day.month - 1 + column, 12)
        return date(year, month + 1, 1)

    def column_of(self, day: date) -> int:
        """The column that holds `day`, which may lie outside the history."""
        if self.period != "month":
            return (day - self.first_day).days // int(PERIOD_DAYS[self.period])
        return (day.year - self.first_day.year) * 12 + day.month - self.first_day.month

    def edges(self) -> Ints:
        """The ordinal of each period's first day, and then of `end`."""
        if self.period != "month":
            return self.first_day.toordinal() + int(PERIOD_DAYS[self.period]) * np.arange(self.periods + 1)
        return np.array([self.start_of(column).toordinal() for column in range(self.periods + 1)])

    def before(self, column: int) -> "History":
        """What was known when that period began."""
        names = ("units", "in_stock", "price", "promoted", "featured")
        return replace(
            self, **{name: table[:, :column] for name in names if (table := getattr(self, name)) is not None}
        )


def period_of(dates: Iterable[date]) -> Period:
    """Totals fall on a rigid grid and leave few gaps in it; a quiet shop's days do not."""
    days = sorted(set(dates))
    gaps = [(later - earlier).days for earlier, later in pairwise(days)]
    if len(gaps) < 2:
        return "day"
    same_day_of_month = len({day.day for day in days}) == 1 or all((day + timedelta(1)).day == 1 for day in days)
    if same_day_of_month and 2 * sum(gap <= 31 for gap in gaps) >= len(gaps):
        return "month"
    # A weekly report may cut its first and last week short.
    whole = gaps[1:-1] if len(gaps) >= 6 else gaps
    if all(gap % 7 == 0 for gap in whole) and 2 * whole.count(7) >= len(whole):
        return "week"
    return "day"
