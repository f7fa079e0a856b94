"""Measures the response to offers from the shop's own past."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tminus.domain.demand.cleaning import Sales
from tminus.domain.demand.history import PERIOD_DAYS, Floats, History, Ints, Mask
from tminus.domain.demand.offers import LEAST_CUT, LEAST_SALES, REGULAR_DAYS, Offers
from tminus.domain.demand.response import Response
from tminus.domain.demand.smoothing import category_totals, per

MEASURED_DOUBT = 0.5
LEAST_UNITS = 100
SPREAD_BETWEEN_PRODUCTS = 0.5
STEEPEST = 8.0
ROUNDS = 4
MOST_WITNESSES = 1000
"""The effects that hold for the whole shop are measured on the products that sold most on offer."""
EFFECTS = {
    "fatigue": (0.1, 0.5),
    "repricing": (1.0, 4.0),
    "promoting": (0.3, 2.0),
    "featuring": (0.5, 2.0),
    "featuring_slope": (1.0, 4.0),
    "crowding": (2.0, 10.0),
    "switching": (2.0, 8.0),
}
"""The likely size of each, and the most it can be."""
CAUTION = 0.03
"""Where an effect always came with the discount, as in sales of the whole shop, this leaves the credit to the slope."""
MOST_ERROR = 20
"""In multiples of what was expected."""
NUDGE = 0.01


@dataclass(frozen=True)
class _Record:
    """Spells by products. A spell is the days of one week that had the same offers, which spares most of the work."""

    offers: Offers
    crowd: Floats | float
    units: Floats
    on_sale: Floats
    """In periods."""
    nearness: Floats
    """From each spell to some evenly spaced dates."""

    def of(self, rows: Ints) -> "_Record":
        return replace(self, offers=self.offers.of(rows), units=self.units[:, rows], on_sale=self.on_sale[:, rows])

    def around(self, totals: Floats) -> Floats:
        """Weighted sums over the weeks around each spell."""
        return self.nearness @ (self.nearness.T @ totals)

    def log_lift(self, response: Response) -> Floats:
        return response.log_lift(self.offers, self.crowd)

    def misses(self, response: Response, names: list[str]) -> tuple[Floats, Floats, list[Floats]]:
        """The relative errors, their weights, and how a change in each named effect would show in them."""
        log_lift = self.log_lift(response)
        lift, nearby = np.exp(log_lift), per(np.sign(self.on_sale), self.around(self.on_sale))
        expected = self.around(self.units / lift) * nearby * lift * self.on_sale
        # Bounded, so that one runaway week does not set the slope.
        error = per(self.units - expected, expected) / (1 + (self.units - expected) / (expected + 1) / MOST_ERROR)
        # A miss costs units, so the weeks of the greatest lifts matter most.
        weight = expected / (1 + 0.25 * expected) * lift
        contrasts: list[Floats] = []
        for name in names:
            change = (self.log_lift(_moved(response, {name: NUDGE})) - log_lift) / NUDGE
            contrasts.append(change - self.around(change * self.on_sale) * nearby)
        return error, weight, contrasts


def measure(history: History, sales: Sales, offers: Offers | None, assumed: float) -> Response:
    """Each period is compared with the weeks around it, so that neither trend nor season passes for a response."""
    response = default = Response(np.full(len(sales.units), float(assumed)), assumed=True)
    if offers is None:
        return default
    cut = offers.off >= LEAST_CUT
    on_offer, effects = cut, []
    if _often(cut, sales):
        sold = sales.units.sum(axis=1)
        share = sold / sold.sum()
        response = Response(
            default.slope,
            assumed=False,
            deepest=float(np.quantile(offers.off[cut & sales.on_sale.T], 0.98)),
            doubt=MEASURED_DOUBT,
            share=share,
            most_crowded=float((offers.off @ share).max()),
        )
        effects += ["fatigue", "crowding", "switching"] + ["repricing"] * (offers.dearer is not None)
    if offers.promoted is not None and _often(offers.promoted > 0, sales):
        response = replace(response, usually_promoted=_usually(offers.promoted, offers.off))
        on_offer, effects = on_offer | (offers.promoted > 0), [*effects, "promoting"]
    if offers.featured is not None and _often(offers.featured > 0, sales):
        response = replace(response, usually_featured=_usually(offers.featured, offers.off))
        on_offer, effects = on_offer | (offers.featured > 0), [*effects, "featuring", "featuring_slope"]
    if not effects:
        return default

    record = _record(history, sales, offers, response)
    standing = np.einsum("ij,ji->i", sales.units, on_offer) + 0.01 * sales.units.sum(axis=1)
    rows = np.argsort(-standing, kind="stable")[:MOST_WITNESSES]
    witnesses, known = record.of(rows), 0.0
    for _ in range(ROUNDS):
        response = _moved(response, _shop_step(witnesses, replace(response, slope=response.slope[rows]), effects))
        error, weight, (contrast,) = record.misses(response, ["slope"])
        score, information = (contrast * error * weight).sum(axis=0), (contrast**2 * weight).sum(axis=0)
        if not response.assumed:
            slope = _pooled(information * response.slope + score, information, history.category, assumed)
            response, known = replace(response, slope=slope), float(information.sum())
    return response if response.assumed or known >= 1 else default


def _often(offered: Mask, sales: Sales) -> bool:
    offered = offered.T & sales.on_sale
    occasions = np.count_nonzero(offered[:, 1:] & ~offered[:, :-1], axis=1)
    return bool(occasions.max() >= LEAST_SALES and sales.units[offered].sum() >= LEAST_UNITS)


def _usually(flags: Floats, off: Floats) -> float:
    known = (off >= LEAST_CUT) & ~np.isnan(flags)
    return float(per(flags[known].sum(), off[known].sum()))


def _record(history: History, sales: Sales, offers: Offers, response: Response) -> _Record:
    begins = np.arange(history.periods) % (7 if history.period == "day" else 1) == 0
    for table in offers.tables().values():
        begins[1:] |= (np.abs(np.diff(table, axis=0)) > 0).any(axis=1)
    starts, days = np.flatnonzero(begins), PERIOD_DAYS[history.period]
    units, on_sale = (np.add.reduceat(part, starts, 1, np.float32).T.copy() for part in (sales.units, sales.on_sale))
    width = max(2, REGULAR_DAYS / days)
    distance = (starts[:, None] - np.arange(-width, history.periods + width, width / 2)) / width
    nearness = np.where(np.abs(distance) < 3, np.exp(-(distance**2)), 0).astype(np.float32)
    offers = offers.during(starts)
    return _Record(offers, response.crowd(offers.off), units, on_sale, nearness)


def _moved(response: Response, steps: dict[str, float]) -> Response:
    values: dict[str, Any] = {name: getattr(response, name) + step for name, step in steps.items()}
    return replace(response, **values)


def _shop_step(record: _Record, response: Response, effects: list[str]) -> dict[str, float]:
    """One Gauss-Newton step for all effects and the level of the slopes together, since they often coincide."""
    names = ["slope", *effects]
    error, weight, contrasts = record.misses(response, names)
    table = np.reshape(contrasts, (len(names), -1))
    weighted = table * weight.ravel()
    information, score = (weighted @ table.T).astype(np.float64), weighted @ error.ravel()
    likely, most = np.array([(1.0, np.inf), *(EFFECTS[name] for name in effects)]).T
    now = np.array([0, *(getattr(response, name) for name in effects)])
    prior = likely**-2 + CAUTION * information.diagonal() * np.isfinite(most)
    information, score = information + np.diag(prior), score - prior * now
    # An effect that the sales push out of bounds is held there, and must not pull the others along.
    free = np.where(score > 0, now < most, now > 0)
    free[0] = not response.assumed
    step = np.zeros(len(names))
    step[free] = np.linalg.solve(information[np.ix_(free, free)], score[free])
    step = np.clip(now + step, [-response.slope.min(), *[0] * len(effects)], most) - now
    return dict(zip(names, step.tolist(), strict=True))


def _pooled(evidence: Floats, information: Floats, category: Ints, assumed: float) -> Floats:
    """A product leans on its category, the category on the shop, and the shop on the default."""
    shop = (evidence.sum() + assumed) / (information.sum() + 1)
    prior = SPREAD_BETWEEN_PRODUCTS**-2
    others, their_information = (category_totals(part, category) - part for part in (evidence, information))
    kin = (others + prior * shop) / (their_information + prior)
    return np.asarray(np.clip((evidence + prior * kin) / (information + prior), 0, STEEPEST))
