"""Products that sell for part of the year only."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.cleaning import Sales
from tminus.domain.demand.history import PERIOD_DAYS, PERIODS_A_YEAR, YEAR, Floats, History, Ints, Mask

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
    proven: Mask
    """Whether it has sold in two seasons."""
    year: int

    def covers(self, days: Ints) -> Mask:
        """Days by `rows`."""
        return np.asarray((days[:, None] - self.begins) % self.year < self.lasts)


def find_off_season(history: History, sales: Sales) -> OffSeason:
    """Last year it sold well, then hardly at all for months while in stock, and no other year says otherwise."""
    year, days = PERIODS_A_YEAR[history.period], PERIOD_DAYS[history.period]
    reach, start = round(QUIET_DAYS / days), history.periods - year
    found: list[tuple[int, int, int, bool]] = []
    if start >= 0:
        last_year = sales.units[:, start:]
        total = last_year.sum(axis=1)
        often = np.count_nonzero(last_year > 0, axis=1) * days >= LEAST_SELLING_DAYS
        rows = np.flatnonzero((total >= LEAST_SEASON_UNITS) & often & (sales.first_sale < history.periods - reach))
        so_far = last_year[rows].cumsum(axis=1)
        quiet = so_far[:, reach:] - so_far[:, :-reach] <= QUIET_SHARE / 4 * total[rows, None]
        # Only a quiet spell that follows sales can be the end of a season.
        quiet &= (so_far[:, :-reach] > QUIET_SHARE * total[rows, None]) | (sales.first_sale[rows, None] < start)
        for place in np.flatnonzero(quiet.any(axis=1)):
            row, first = int(rows[place]), int(quiet[place].argmax())
            if span := _quiet_span(sales, row, start + first + 1, reach, year):
                since, until = (history.start_of(column).toordinal() for column in span)
                found.append((row, since, until - since, _came_back(sales.units[row], *span, year)))
    rows, begins, lasts, proven = np.array(found, dtype=np.int64).reshape(-1, 4).T
    return OffSeason(rows, begins, lasts, proven > 0, 365 if history.period == "month" else YEAR)


def take_out_off_season(history: History, sales: Sales, off: OffSeason) -> None:
    """A product that has come back before keeps its in-season rate. One that has not may be discontinued."""
    in_season = ~(off.covers(history.edges()[:-1]) & off.proven).T
    sales.units[off.rows] *= in_season
    sales.on_sale[off.rows] &= in_season


def _quiet_span(sales: Sales, row: int, within: int, reach: int, year: int) -> tuple[int, int] | None:
    """The columns of the quiet spell that holds the `reach` periods from `within`. It may run past the history."""
    units = sales.units[row]
    season = float(units[-year:].sum())
    stray = QUIET_SHARE * season
    # What follows the history is taken to repeat last year.
    ahead = np.concatenate([units, units[-year:]])
    first = stop = within + reach // 2
    first -= _quiet_run(ahead[:first][::-1], stray / 4)
    stop += _quiet_run(ahead[stop:], stray / 4)
    if units[max(first - year // 4, 0) : first].sum() < 0.2 * season or stop - first >= year:
        return None
    # If it is selling now, it must have been selling a year ago too.
    lately, year_ago = units[-max(year // 26, 1) :], units[max(len(units) - year - year // 13, 0) : first]
    if lately.sum() > stray > year_ago.sum() or sales.on_sale[row, first:stop].mean() < 0.5:
        return None
    margin = year // 26
    if units[max(first - year + margin, 0) : max(stop - year - margin, 0)].sum() > 2 * stray:
        return None
    return first, stop


def _quiet_run(units: Floats, stray: float) -> int:
    """How many periods pass before more than stray sales add up."""
    run = int(np.searchsorted(units.cumsum(), stray, side="right"))
    # A season's first or last few sales fit within the allowance, but belong to the season.
    while run > 1 and units[run - 1] > 0:
        run -= 1
    return run


def _came_back(units: Floats, first: int, stop: int, year: int) -> bool:
    another_season = units[stop:].sum() + units[: max(first - year, 0)].sum()
    return bool(another_season > 2 * QUIET_SHARE * units[-year:].sum())
