"""Products that sell for part of the year only."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.cleaning import Sales
from tminus.domain.demand.history import PERIOD_DAYS, PERIODS_A_YEAR, YEAR, History, Ints, Mask

QUIET_DAYS = 119
"""Longer than the usual wait for a late delivery."""
QUIET_SHARE = 0.02
LEAST_SEASON_UNITS = 30
LEAST_SELLING_DAYS = 14


@dataclass(frozen=True)
class OffSeason:
    rows: Ints
    begins: Ints
    """The ordinal of the first quiet day, last time."""
    lasts: Ints
    """In days."""
    year: int

    def covers(self, days: Ints) -> Mask:
        """Days by `rows`."""
        return np.asarray((days[:, None] - self.begins) % self.year < self.lasts)


def find_off_season(history: History, sales: Sales) -> OffSeason:
    """Last year it sold well, then hardly at all for months while in stock, and no other year says otherwise."""
    year, days = PERIODS_A_YEAR[history.period], PERIOD_DAYS[history.period]
    reach, start = round(QUIET_DAYS / days), history.periods - year
    found: list[tuple[int, int, int]] = []
    if start >= 0:
        edges = history.edges()
        last_year = sales.units[:, start:]
        total = last_year.sum(axis=1)
        often = np.count_nonzero(last_year > 0, axis=1) * days >= LEAST_SELLING_DAYS
        rows = np.flatnonzero((total >= LEAST_SEASON_UNITS) & often & (sales.first_sale < history.periods - reach))
        so_far = last_year[rows].cumsum(axis=1)
        quiet = so_far[:, reach:] - so_far[:, :-reach] <= QUIET_SHARE / 4 * total[rows, None]
        quiet &= start + np.arange(year - reach) >= sales.first_sale[rows, None]
        for place in np.flatnonzero(quiet.any(axis=1)):
            row, first = rows[place], int(quiet[place].argmax())
            more = int(np.append(quiet[place, first:], False).argmin()) - 1
            span = _quiet_span(sales, row, start + first + 1, start + first + more + reach + 1, year)
            if span:
                found.append((row, edges[span[0]], edges[span[1]] - edges[span[0]]))
    table = np.array(found, dtype=np.int64).reshape(-1, 3)
    return OffSeason(table[:, 0], table[:, 1], table[:, 2], 365 if history.period == "month" else YEAR)


def _quiet_span(sales: Sales, row: int, first: int, stop: int, year: int) -> tuple[int, int] | None:
    units = sales.units[row]
    season = units[-year:].sum()
    # The season's last good days fit within the allowance for stray sales, but belong to the season.
    while first < stop - 1 and units[first] > 0:
        first += 1
    before = units[max(first - year // 4, 0) : first]
    # If it is selling now, it must have been selling a year ago too.
    lately, year_ago = units[-max(year // 26, 1) :], units[max(len(units) - year - year // 13, 0) : first]
    if before.sum() < 0.2 * season or (lately.sum() > QUIET_SHARE * season and year_ago.sum() < QUIET_SHARE * season):
        return None
    if sales.on_sale[row, first:stop].mean() < 0.5:
        return None
    margin = year // 26
    if units[max(first - year + margin, 0) : max(stop - year - margin, 0)].sum() > 2 * QUIET_SHARE * season:
        return None
    return first, stop
