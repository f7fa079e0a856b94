"""From what was sold to what shoppers wanted: without returns, give-aways, one-off bulk orders or empty shelves."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.history import PERIOD_DAYS, Floats, History, Ints, Mask

RETURN_DAYS = 60
BULK_OVER_SECOND_BEST = 3
BULK_OVER_USUAL = 15
"""Above the tenfold of a Black Friday, which is demand."""


@dataclass(frozen=True)
class Sales:
    """Shaped like the history. `units` is 0 wherever the product was not `on_sale`."""

    units: Floats
    on_sale: Mask
    first_sale: Ints
    """A column, or the number of columns for a product that never sold."""
    last_sale: Ints
    """A column, or -1."""


def clean(history: History) -> Sales:
    periods = history.periods
    known = np.isfinite(history.units)
    units = np.where(known, history.units, np.float32(0))
    if history.price is not None:
        free = np.divmod(np.flatnonzero(history.price <= 0), periods)
        known[free] &= units[free] <= 0
        units[free] = np.minimum(units[free], 0)
    _take_back_returns(units, max(1, round(RETURN_DAYS / PERIOD_DAYS[history.period])))
    _cut_bulk_orders(units)

    sold = units > 0
    ever = sold.any(axis=1)
    first_sale = np.where(ever, sold.argmax(axis=1), periods)
    last_sale = np.where(ever, periods - 1 - sold[:, ::-1].argmax(axis=1), -1)
    # A slow seller was on the shelf for a while before its first sale: about one usual gap between sales.
    # Where much of the range has never sold, a first sale or two are more likely luck than a launch.
    times = np.maximum(np.count_nonzero(sold, axis=1), 1)
    listed = ever if history.added is None else ever | ~np.isnan(history.added)
    waited = periods * (1 - ever.sum() / max(listed.sum(), 1))
    gap = ((periods - first_sale + waited / times) // times).astype(np.intp)
    launch = np.where(ever, first_sale - gap + 1, periods)
    on_sale = np.arange(periods, dtype=np.int32) >= launch.astype(np.int32)[:, None]
    on_sale &= known
    if not history.in_stock.all():
        stocked = on_sale & history.in_stock
        usual = np.einsum("ij,ij->i", units, stocked) / np.maximum(np.count_nonzero(stocked, axis=1), 1)
        # A period that sold out after good sales is evidence of demand; one that sold little says nothing.
        on_sale &= history.in_stock | (units > usual[:, None].astype(np.float32))
        units *= on_sale
    return Sales(units, on_sale, first_sale, last_sale)


def _take_back_returns(units: Floats, reach: int) -> None:
    """A return undoes the latest sale that was large enough, or else the largest."""
    rows, columns = np.divmod(np.flatnonzero(units < 0), units.shape[1])
    if not len(rows):
        return
    returned = -units[rows, columns]
    units[rows, columns] = 0
    earlier = np.maximum(columns[:, None] - np.arange(1, reach + 1), 0)
    undone = np.minimum(units[rows[:, None], earlier], returned[:, None]).argmax(axis=1)
    cells = rows, earlier[np.arange(len(rows)), undone]
    np.subtract.at(units, cells, returned)
    units[cells] = np.maximum(units[cells], 0)


def _cut_bulk_orders(units: Floats) -> None:
    """Once is not a habit: a period far beyond all of a product's others counts as its second best."""
    rows, columns = np.arange(len(units)), units.argmax(axis=1)
    best = units[rows, columns]
    units[rows, columns] = 0
    second, others = units.max(axis=1), np.count_nonzero(units > 0, axis=1)
    usual = units.sum(axis=1) / np.maximum(others, 1)
    bulk = (others >= 3) & (best > BULK_OVER_SECOND_BEST * second) & (best > BULK_OVER_USUAL * usual)
    units[rows, columns] = np.where(bulk, second, best)
