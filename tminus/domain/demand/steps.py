"""Sales by week (or month), with the shop's season taken out."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from tminus.domain.demand.cleaning import Sales
from tminus.domain.demand.history import PERIOD_DAYS, Flags, Floats, History
from tminus.domain.demand.season import Season
from tminus.domain.demand.smoothing import bell, per

CAP_DEVIATIONS = 6
PRODUCTS_AT_ONCE = 256
"""So many stay in the processor's cache."""


@dataclass(frozen=True)
class Steps:
    """Tables are steps by products, and the last step ends with the history."""

    weeks: float
    """The length of a step."""
    swing: Floats
    """The shop's season, per step."""
    units: Floats
    exposure: Floats
    """How many ordinary steps' worth of selling the product had."""
    rate: Floats
    capped: Floats
    """The rate, with no step far above what the steps around it make plausible."""
    weight: Floats
    """The exposure up to 1: a peak week says no more about the rate than any other."""
    roots: Floats
    """Square roots of each period's units, which large orders hardly move."""
    selling: Floats
    """The share of the step's periods in which it sold."""
    open: Floats
    """The share in which it was on sale."""
    priced: Floats | None
    """The share in which a price was paid."""
    price: Floats | None
    """The logarithm of that price over the shop's typical one, times `priced`."""

    def every(self, stride: int) -> "Steps":
        """For an even sample of the products."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: v[:, ::stride].copy() for name, v in values.items() if np.ndim(v) == 2})

    @property
    def count(self) -> int:
        return len(self.units)

    @property
    def year(self) -> int:
        return round(52.18 / self.weeks)


def in_steps(history: History, sales: Sales, season: Season) -> Steps:
    size = 7 if history.period == "day" else 1
    whole, short = divmod(history.periods, size)
    weeks = PERIOD_DAYS[history.period] * size / 7

    def totals(values: Flags, weight: Floats, of: Callable[[Flags], Flags] = np.asarray) -> Floats:
        weight, table = weight.astype(np.float32), np.empty((whole + (short > 0), len(values)), np.float32)
        for first in range(0, len(values), PRODUCTS_AT_ONCE):
            rows = slice(first, first + PRODUCTS_AT_ONCE)
            part = of(values[rows]).astype(np.float32, copy=False)
            by_step = part[:, short:].reshape(len(part), whole, size).transpose(1, 0, 2)
            table[0, rows] = part[:, :short] @ weight[:short]
            table[len(table) - whole :, rows] = (by_step @ weight[short:].reshape(whole, size, 1))[:, :, 0]
        return table

    ones, on_sale = np.ones(history.periods), sales.on_sale
    swing = season.past_swing * np.diff(history.edges()) / PERIOD_DAYS[history.period] / size
    exposure = totals(on_sale, swing * (1 + np.minimum(season.past_spike, 0)))
    if (season.past_spike > 0).any():
        exposure += season.keenness * totals(on_sale, swing * np.maximum(season.past_spike, 0))
    units, is_open = totals(sales.units, ones), totals(on_sale, ones / size)
    rate, weight = units / np.maximum(exposure, 0.01), np.minimum(exposure, 1)
    everything = np.ones((1, history.periods), np.float32)
    priced = price = None
    if history.price is not None:
        priced = totals(history.price, ones / size, lambda paid: paid > 0)
        price = priced * np.log(per(totals(history.price, ones / size, lambda paid: np.fmax(paid, 0)), priced) + 1e-6)
        price -= priced * price.sum() / max(priced.sum(), 1)
    return Steps(
        weeks=weeks,
        swing=(totals(everything, season.past_swing) / totals(everything, ones))[:, 0],
        units=units,
        exposure=exposure,
        rate=rate,
        capped=_capped(rate, weight, weeks),
        weight=weight,
        roots=totals(sales.units, ones, np.sqrt),
        selling=totals(sales.units, ones / size, lambda sold: sold > 0),
        open=is_open,
        priced=priced,
        price=price,
    )


def _capped(rate: Floats, weight: Floats, weeks: float) -> Floats:
    around = bell(len(rate), max(8 / weeks, 6))
    np.fill_diagonal(around, 0)
    seen = around @ weight
    mean = per(around @ (rate * weight), seen)
    variance = np.maximum(per(around @ (rate**2 * weight), seen) - mean**2, mean + 1)
    return np.where(seen > 2, np.minimum(rate, 1.5 * mean + CAP_DEVIATIONS * np.sqrt(variance)), rate)
