"""How much more a product sells on offer."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.history import Flags, Floats
from tminus.domain.demand.offers import Offers

ASSUMED_RESPONSE = 1.5
"""Percent more units for each percent off."""
ASSUMED_DOUBT = 0.5


@dataclass(frozen=True)
class Response:
    """Effects other than the slope hold for the whole shop, and are zero until its history shows them."""

    slope: Floats
    """Percent more units for the first percent off, per product, when nothing else is on offer."""
    assumed: bool
    """The history has too little real price variation, so `slope` is the stated default."""
    deepest: float = 0.0
    """Measured lifts compound up to the deepest discount seen, and grow in a straight line past it."""
    doubt: float = ASSUMED_DOUBT
    """The standard error of the extra units, as a share of them."""

    fatigue: float = 0.0
    """The share of a discount's pull that is gone a week later, since shoppers have stocked up."""
    repricing: float = 0.0
    """Percent fewer units for each percent on the regular price."""
    promoting: float = 0.0
    """The logarithm of the lift from being promoted."""
    featuring: float = 0.0
    featuring_slope: float = 0.0
    """What being featured adds to the slope."""
    usually_promoted: float = 0.0
    """The chance of being promoted, per unit of discount."""
    usually_featured: float = 0.0

    share: Floats | None = None
    """Each product's share of the shop's units, by which its discount counts towards the shop's average."""
    crowding: float = 0.0
    """How fast an offer's pull fades as that average grows."""
    switching: float = 0.0
    """Percent fewer units for each percent of that average, since shoppers take what is on offer."""
    most_crowded: float = 0.0
    """Neither goes on past the greatest average seen."""

    def lift(
        self,
        discount: Floats | float,
        week_before: Floats | float = 0.0,
        *,
        promoted: Flags | None = None,
        featured: Flags | None = None,
        beside: Floats | None = None,
    ) -> Floats:
        """The multiplier on units for a fraction off, per product.

        `beside` is the sale that the rest of the shop runs meanwhile, if that is not `discount`.
        """
        flags = (None if flag is None else np.asarray(flag, float) for flag in (promoted, featured))
        offers = Offers(discount + np.zeros_like(self.slope), np.asarray(week_before), *flags)
        return np.exp(self.log_lift(offers, self.crowd(offers.off if beside is None else beside)))

    def crowd(self, off: Floats) -> Floats | float:
        """The shop's average discount, as a column."""
        if self.share is None:
            return 0.0
        return np.asarray(np.clip(off @ self.share, 0, self.most_crowded))[..., None]

    def log_lift(self, offers: Offers, crowd: Floats | float) -> Floats:
        off = np.clip(offers.off, -1, 1)
        seen = np.minimum(off, self.deepest)
        slope = self.slope.astype(off.dtype)
        pull = slope * seen + np.log1p(slope * (off - seen))
        if self.promoting:
            pull += self.promoting * _or_usual(offers.promoted, self.usually_promoted, off)
        if self.featuring or self.featuring_slope:
            featured = _or_usual(offers.featured, self.usually_featured, off)
            pull += (self.featuring + self.featuring_slope * seen) * featured
        if self.fatigue and offers.earlier is not None:
            pull -= self.fatigue * slope * np.minimum(offers.earlier, self.deepest)
        if self.crowding or self.switching:
            pull = pull * np.exp(-self.crowding * crowd) - self.switching * crowd
        if self.repricing and offers.dearer is not None:
            pull -= self.repricing * offers.dearer
        return np.asarray(pull)


def _or_usual(flags: Floats | None, usually: float, off: Floats) -> Floats:
    usual = np.clip(usually * off, 0, 1)
    return usual if flags is None else np.where(np.isnan(flags), usual, flags)
