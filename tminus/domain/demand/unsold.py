"""Products that have never sold. A new one follows its category; one that shoppers have long passed over does not."""

import numpy as np

from tminus.domain.demand.cleaning import Sales
from tminus.domain.demand.history import Floats, History, Mask
from tminus.domain.demand.smoothing import category_totals, ratio

NEW_FOR_DAYS = 60
FEW, FEW_PER_SELLER = 5, 0.05
FIRST_SALES_DAYS = 28


class Unsold:
    def __init__(self, history: History, sales: Sales, dormant: Mask) -> None:
        self._never, self._category = sales.last_sale < 0, history.category
        self._lends = ~self._never & ~dormant
        edges = history.edges()
        added = np.full(len(dormant), edges[-1]) if history.added is None else history.added

        # Products that had sold before they were added mark the import of a catalogue, whose age is not known.
        imported = np.isin(added, added[~self._never & (edges[sales.first_sale] < added)])
        recent = edges[-1] - added <= NEW_FOR_DAYS
        of_unknown_age = self._never & recent & imported & (self.typical(np.ones(len(added))) > 0)
        few = of_unknown_age.sum() <= FEW + FEW_PER_SELLER * self._lends.sum()
        self.new: Mask = self._never & (np.isnan(added) | (recent & (few | ~imported)))

        self._old = self._never & ~self.new

        since = max(int(np.searchsorted(edges, edges[-1] - FIRST_SALES_DAYS, "right")) - 1, history.periods // 2)
        started = ~self._never & (sales.first_sale >= since) & (imported | ~recent)
        still_unsold = self._old.sum() / max((started | self._old).sum(), 1)
        self._first_sales = float(sales.units[started].sum() / (edges[-1] - edges[since]) * still_unsold)
        sellers, tried = category_totals(np.array([self._lends, self._lends | self._old]), self._category)
        self._takes_off = np.where(self.new, ratio(sellers, tried), 1)

    def typical(self, values: Floats) -> Floats:
        """They take their category's typical value, which one best seller cannot sway."""
        if not self._never.any():
            return values
        roots, lenders = category_totals(np.array([np.sqrt(values) * self._lends, self._lends]), self._category)
        return np.where(self._never, ratio(roots, lenders) ** 2, values)

    def lend(self, rate: Floats, days: float) -> Floats:
        """For units in so many days. A new product sells at all as often as others in its category have.

        Together, the old ones sell no more than was lately sold by products that had never sold until then.
        """
        rate = self.typical(rate) * self._takes_off
        rate[self._old] *= min(self._first_sales * days / max(rate[self._old].sum(), 1e-9), 1)
        return rate
