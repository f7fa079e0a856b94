"""The ordering rule: buy up to the unit whose chance of selling just pays for the risk of its being left."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from tminus.domain.demand.distribution import CHANCES, Demand
from tminus.domain.demand.forecaster import Forecaster
from tminus.domain.demand.history import Floats, Ints, Promotion
from tminus.domain.demand.smoothing import ratio

RANGE = (0.1, 0.9)
HIGHEST_SERVICE = 0.99


@dataclass(frozen=True)
class StockTarget:
    """Per product: shortfall = max(0, round(expected - missed + safety - stock - incoming))."""

    demand: Demand
    """From today to the end of the cover."""
    expected: Floats
    low: Floats
    high: Floats
    """Demand falls between `low` and `high` eight times in ten."""
    missed: Floats
    """Expected sales lost to an empty shelf before the delivery, which no order can win back."""
    incoming: Floats
    """Units already on order that arrive in time to be of use."""
    service: Floats
    """The chance of not running out that the two costs call for."""
    safety: Floats
    """Negative where a unit left over costs much more than a unit short."""
    shortfall: Floats


def stock_target(
    forecaster: Forecaster,
    today: date,
    *,
    stock: Floats,
    arrivals: Floats,
    arrival_day: Ints | int,
    cover_end: Ints | int,
    short_cost: Floats | float,
    leftover_cost: Floats | float,
    promotions: Sequence[Promotion] = (),
) -> StockTarget:
    """Days count from `today`, which is 0, and deliveries come at the start of a day.

    `stock` is on the shelf this morning, and `arrivals` (products by days, of any width) is already on order. The new
    order comes on `arrival_day` and must last through `cover_end`, that day included. Both costs are for one unit.
    """
    rows = np.arange(forecaster.products)
    stop = np.maximum(np.broadcast_to(cover_end, rows.shape) + 1, 0)
    arrives = np.clip(arrival_day, 0, stop)
    days = int(stop.max(initial=0))
    path = forecaster.path(today, days, promotions)
    mean, noise, drift = (_before_each_day(part) for part in (path.expected, path.noise, path.drift))
    arrivals = arrivals[:, :days]
    on_order = _before_each_day(arrivals.T)
    stock = np.maximum(stock, 0)
    short, leftover = np.maximum(short_cost, 0.0) + np.zeros(len(rows)), np.maximum(leftover_cost, 0.0)
    service = np.minimum(ratio(short, short + leftover), HIGHEST_SERVICE)

    def until(day: Ints, at: Ints) -> Demand:
        return Demand(mean[day, at].astype(np.float64), np.sqrt(noise[day, at] + drift[day, at] ** 2))

    def supply(day: Ints, at: Ints) -> Floats:
        return np.asarray(stock[at] + on_order[np.minimum(day, len(on_order) - 1), at])

    # The shelf is at its emptiest just before a delivery, so those are the only moments to look at.
    due_rows, due_days = np.nonzero(arrivals > 0)
    before = until(arrives, rows)
    wanted = before.outcomes()
    lost = np.maximum(wanted - supply(arrives, rows)[:, None], 0)
    early = due_days < arrives[due_rows]
    at, day = due_rows[early], due_days[early]
    np.maximum.at(lost, at, until(day, at).outcomes() - supply(day, at)[:, None])
    missed = lost @ CHANCES
    served = before.expected - missed
    served_variance = np.maximum((wanted - lost) ** 2 @ CHANCES - served**2, 0)
    served_drift = drift[arrives, rows] * ratio(np.sqrt(served_variance), before.deviation)

    def needed(day: Ints, at: Ints) -> Floats:
        """Enough for what sells before the delivery and all that is wanted from then until `day`."""
        later_mean, later_noise, later_drift = (part[day, at] - part[arrives[at], at] for part in (mean, noise, drift))
        variance = served_variance[at] + later_noise + later_drift * (later_drift + 2 * served_drift[at])
        return Demand(served[at] + later_mean, np.sqrt(variance)).quantile(service[at])

    demand, target = until(stop, rows), needed(stop, rows)
    gap = target - supply(stop, rows)
    # An open order that comes late in the cover cannot serve the days before it.
    late = (due_days > arrives[due_rows]) & (due_days < stop[due_rows])
    at, day = due_rows[late], due_days[late]
    np.maximum.at(gap, at, needed(day, at) - supply(day, at))
    worthwhile = (mean[stop, rows] > mean[arrives, rows]) & (service > 0)
    gap = np.where(worthwhile, gap, np.minimum(gap, 0))
    incoming = np.clip(target - stock - gap, 0, supply(stop, rows) - stock)
    safety = gap + stock + incoming - demand.expected + missed
    low, high = (demand.quantile(level) for level in RANGE)
    return StockTarget(
        demand, demand.expected, low, high, missed, incoming, service, safety, np.maximum(gap, 0).round()
    )


def _before_each_day(daily: Floats) -> Floats:
    totals = np.zeros((len(daily) + 1, daily.shape[1]), np.float32)
    for day, values in enumerate(daily):
        totals[day + 1] = totals[day] + values
    return totals
