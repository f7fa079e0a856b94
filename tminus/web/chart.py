"""The geometry of a small chart: weekly sales and forecast above, stock below."""

from dataclasses import dataclass
from datetime import date, timedelta

from tminus.domain.proposal import Chart

LEFT, RIGHT = 4, 296
SALES_TOP, SALES_BASE, STOCK_TOP, STOCK_BASE = 18, 92, 122, 152


@dataclass(frozen=True)
class Drawing:
    chart: Chart
    bars: str
    band: str
    expected: str
    stock: str
    today_x: float
    most: int
    first_day: date
    last_day: date
    runs_out: date | None


def draw(chart: Chart) -> Drawing:
    past, ahead = len(chart.sold), len(chart.expected)
    week = (RIGHT - LEFT) / (past + ahead)
    today_x = LEFT + past * week
    most = max(1, *chart.high, *chart.expected, *(units or 0 for units in chart.sold))

    def y(units: int) -> str:
        return f"{SALES_BASE - units / most * (SALES_BASE - SALES_TOP):.1f}"

    def steps(values: list[int]) -> list[str]:
        return [
            f"{today_x + (index + edge) * week:.1f},{y(units)}" for index, units in enumerate(values) for edge in (0, 1)
        ]

    bars = "".join(
        f"M{LEFT + index * week + 1:.1f},{SALES_BASE}V{y(units)}h{week - 2:.1f}V{SALES_BASE}z"
        for index, units in enumerate(chart.sold)
        if units
    )
    stock = chart.stock or []
    scale = (STOCK_BASE - STOCK_TOP) / max(1, *stock, 0)
    empty = next((index for index, units in enumerate(stock) if not units), None)
    return Drawing(
        chart=chart,
        bars=bars,
        band=" ".join([*steps(chart.high), *reversed(steps(chart.low))]),
        expected=" ".join(steps(chart.expected)),
        stock=" ".join(
            f"{today_x + index * week:.1f},{STOCK_BASE - units * scale:.1f}" for index, units in enumerate(stock)
        ),
        today_x=round(today_x, 1),
        most=most,
        first_day=chart.today - timedelta(7 * past),
        last_day=chart.today + timedelta(7 * ahead),
        runs_out=None if empty is None else chart.today + timedelta(7 * empty),
    )
