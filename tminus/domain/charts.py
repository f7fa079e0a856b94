"""The history, forecast range and stock of a proposal's largest lines."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from tminus.domain.outlook import Outlook
from tminus.domain.proposal import Chart, Line

CHARTED_LINES = 3
PAST_WEEKS = 12
MOST_WEEKS_AHEAD = 12


class Charts:
    def __init__(self, outlook: Outlook) -> None:
        self._outlook = outlook
        weeks = min(outlook.column(outlook.until) // 7 + 1, MOST_WEEKS_AHEAD)
        starts = [outlook.today + timedelta(7 * week) for week in range(weeks + 1)]
        ahead = [outlook.forecaster.window(day, day + timedelta(6), outlook.promotions) for day in starts[:-1]]
        self._ranges = np.array([[week.expected, week.quantile(0.1), week.quantile(0.9)] for week in ahead])
        self._stock = [outlook.stock_on(day) for day in starts if day <= outlook.until]

    def of(self, lines: Sequence[Line]) -> list[Chart]:
        return [self._chart(line) for line in lines[:CHARTED_LINES]]

    def _chart(self, line: Line) -> Chart:
        outlook, history = self._outlook, self._outlook.history
        row, edges = outlook.row_of[line.product_id], history.edges()
        weeks = outlook.today.toordinal() + 7 * np.arange(-PAST_WEEKS, 1)

        def by_week(values: np.ndarray) -> np.ndarray:
            return np.asarray(np.diff(np.interp(weeks, edges, np.append(0, values.cumsum()))))

        sold = by_week(np.nan_to_num(history.units[row]))
        known = by_week(np.diff(edges) * ~np.isnan(history.units[row])) > 6.5
        expected, low, high = self._ranges[:, :, row].T.round().astype(int).tolist()
        stock = [outlook.available(row, week) for week in self._stock]
        return Chart(
            title=line.title,
            today=outlook.today,
            sold=[max(round(units), 0) if is_known else None for units, is_known in zip(sold, known, strict=True)],
            expected=expected,
            low=low,
            high=high,
            stock=None if None in stock else [units or 0 for units in stock],
        )
