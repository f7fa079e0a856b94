"""Several plain estimates of a product's rate, the weight each deserves by default, and the clues for doing better."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.cleaning import Sales
from tminus.domain.demand.history import PERIOD_DAYS, Floats, History, Ints
from tminus.domain.demand.season import Season
from tminus.domain.demand.smoothing import bell, category_totals, fading, ratio

HALF_LIVES = np.array([1, 3, 8, 20, 60], dtype=np.float32)
"""In weeks."""
WANDER = 0.004
"""The variance that a product's rate gains in a week, relative to its square."""
LEVEL_DOUBT = 0.006
LAST_YEAR_WEIGHT = 0.4
CAP_DEVIATIONS = 4


@dataclass(frozen=True)
class Steps:
    """Weeks (or months) by products, the last ending with the history. Season and discounts are taken out."""

    units: Floats
    exposure: Floats
    """How many ordinary steps' worth of selling the product had."""
    selling: Floats
    """The share of the step's periods in which it sold."""
    open: Floats
    """The share in which it was on sale."""
    weeks: float
    """The length of a step."""


def in_steps(history: History, sales: Sales, season: Season) -> Steps:
    size = 7 if history.period == "day" else 1
    short = history.periods % size

    def totals(values: np.ndarray, weight: Floats) -> Floats:
        weight = weight.astype(np.float32)
        whole = np.einsum(
            "isd,sd->si",
            values[:, short:].reshape(len(values), history.periods // size, size),
            weight[short:].reshape(-1, size),
        )
        return np.ascontiguousarray(np.vstack([values[:, :short] @ weight[:short], whole]) if short else whole)

    ones, on_sale = np.ones(history.periods), sales.on_sale.astype(np.float32)
    swing = season.past_swing * np.diff(history.edges()) / PERIOD_DAYS[history.period] / size
    exposure = totals(on_sale, swing * (1 + np.minimum(season.past_spike, 0)))
    if (season.past_spike > 0).any():
        exposure += season.keenness * totals(on_sale, swing * np.maximum(season.past_spike, 0))
    selling = totals((sales.units > 0).astype(np.float32), ones / size)
    weeks = PERIOD_DAYS[history.period] * size / 7
    return Steps(totals(sales.units, ones), exposure, selling, totals(on_sale, ones / size), weeks)


@dataclass(frozen=True)
class Cases:
    """One column per product and moment."""

    rates: Floats
    """One row per estimate, in units a step."""
    weights: Floats
    burst: Floats
    """Variance per unit sold: 1 for shoppers who come at random and take one each."""
    doubt: Floats
    """The variance of the rate, relative to its square."""
    clues: Floats


class Estimates:
    """Row t of every table is what was known before step t."""

    def __init__(self, steps: Steps, category: Ints) -> None:
        self.count, self.weeks, self.year = len(steps.units), steps.weeks, round(52.18 / steps.weeks)
        # A peak week says no more about the rate than any other week.
        weight = np.minimum(steps.exposure, 1)
        rate = ratio(steps.units, steps.exposure)
        fades = [fading(self.count, max(float(life) / steps.weeks, 0.5)) for life in HALF_LIVES]
        capped = _capped(rate, weight, steps.weeks)
        self.seen = [fade @ weight for fade in fades]
        self.levels: list[Floats] = []
        # A product launched yesterday has one day's sales, which is not yet a week's.
        longer = ratio(fades[-1] @ (capped * weight), self.seen[-1])
        for fade, seen in zip(fades[::-1], self.seen[::-1], strict=True):
            longer = (fade @ (capped * weight) + 0.02 * longer) / (seen + 0.02)
            self.levels.insert(0, longer)
        self.uncapped = ratio(fades[3] @ (rate * weight), self.seen[3])
        surprise = (rate - self.levels[1][:-1]) ** 2 * weight * np.minimum(self.seen[1][:-1], 1)
        sold = fades[3] @ (rate * weight)
        prior = np.minimum(self.uncapped, 3 * self.uncapped / (self.seen[3] + 1)) + 1e-3
        self.burst = (0.85 * fades[3] @ surprise + prior * (1 + 0.05 * self.uncapped)) / (sold + prior)
        self.selling = [ratio(fades[k] @ steps.selling, fades[k] @ steps.open) for k in (0, 1, 3)]
        self.stocked = fades[0] @ steps.open / np.maximum(fades[0].sum(axis=1, keepdims=True), 1e-6)
        self.idle, self.age = np.zeros_like(sold), np.zeros_like(sold)
        for step in range(self.count):
            self.idle[step + 1] = (self.idle[step] + steps.open[step]) * (steps.units[step] == 0)
            self.age[step + 1] = self.age[step] + (self.age[step] + steps.open[step] > 0)
        around = bell(self.count, max(2 / steps.weeks, 0.5))
        around /= around.sum(axis=1, keepdims=True)
        self.then_seen = around @ weight
        self.then = ratio(around @ (capped * weight), self.then_seen)
        self.kin = self._kin(category, capped, weight, around)

    def _kin(self, category: Ints, capped: Floats, weight: Floats, around: Floats) -> tuple[Floats, Floats] | None:
        """How the rest of the category did against its usual: around each step, and lately at each step."""
        if (category < 0).all():
            return None
        usual = ratio((capped * weight).sum(axis=0), weight.sum(axis=0))
        say = ratio(weight, np.sqrt(usual))
        sold, due = (category_totals(part, category) - part for part in (capped * say, usual * say))
        fade = fading(self.count, max(3 / self.weeks, 0.5))
        fade /= np.maximum(fade.sum(axis=1, keepdims=True), 1e-6)
        return np.log((around @ sold + 3) / (around @ due + 3)), np.log((fade @ sold + 3) / (fade @ due + 3))

    def cases(self, row: Ints, origin: Ints, ahead: Floats) -> Cases:
        """For the step that lies `ahead` steps after the first unknown one, `origin`."""
        width = self.burst.shape[1]
        now = origin * width + row
        target = origin + np.round(ahead).astype(np.intp) % self.year - self.year
        then, year_ago = np.maximum(target, 0) * width + row, np.maximum(origin - self.year, 0) * width + row
        levels = np.array([level.take(now) for level in self.levels])
        seen = np.array([table.take(now) for table in self.seen])
        burst, usual = self.burst.take(now), (levels[2] + levels[3]) / 2 + 1e-3
        weeks_ahead = np.minimum((ahead + 0.5) * self.weeks, 52).astype(np.float32)

        # Short averages are noisy and long ones are stale; each is weighed by the sum of both errors.
        noise = burst / usual / (2 * seen + 0.05)
        shift = np.maximum((levels - levels[1]) ** 2 / usual**2 - 2 * noise[1], 0)
        errors = noise + WANDER * (HALF_LIVES[:, None] + weeks_ahead / 4) + shift / 4
        weights = errors**-2 / (errors**-2).sum(axis=0)
        level = (weights * levels).sum(axis=0)

        had_then = np.minimum(self.then_seen.take(then) * 1.5, 1) * (target >= 0)
        had_year_ago = np.minimum(self.seen[1].take(year_ago) / 2, 1) * (origin > self.year)
        last_year = self.then.take(then)
        level_then = (self.levels[1].take(year_ago) + self.levels[2].take(year_ago)) / 2
        cushion = 0.3 * burst + 0.1 * last_year + 1e-3
        growth = 1 + had_year_ago * (
            np.minimum(((levels[1] + levels[2]) / 2 + cushion) / (level_then + cushion), 4) - 1
        )
        repeat = last_year * growth
        # Last year counts for more the further it stands from today's level, measured in noise.
        gap = (repeat - level) ** 2 / (burst * (repeat + level) / 4 + 1e-6)
        share = had_then * (0.1 + LAST_YEAR_WEIGHT * gap / (gap + 8) + 0.45 * gap / (gap + 80))

        floor = 0.05 * usual + 0.02
        rates = np.vstack([levels, self.uncapped.take(now), repeat, last_year])
        clues = [
            *np.log((rates + floor) / (usual + floor)) * np.vstack([np.ones_like(rates[:-2]), had_then, had_then]),
            np.log((level_then + floor) / (usual + floor)) * had_year_ago,
            had_then,
            had_year_ago,
            np.log(usual + 0.02),
            np.log(burst / (usual + 0.02) + 0.01),
            *(np.sqrt(table.take(now)) for table in self.selling),
            self.stocked.take(now),
            np.log1p(self.idle.take(now)),
            1 / np.sqrt(1 + np.minimum(self.age.take(now) * self.weeks, 40)),
            np.log(np.minimum(weeks_ahead, 26) + 1),
        ]
        if self.kin:
            lately = self.kin[1].take(now) - self.kin[1].take(np.maximum(origin - self.year // 4, 0) * width + row)
            clues += [(self.kin[0].take(then) - self.kin[1].take(year_ago)) * (origin > self.year), lately]
        weights = np.vstack([weights * (1 - share) * 0.9, (1 - share) * 0.1, share * 0.9, share * 0.1])
        doubt = errors.min(axis=0) / 2 * np.minimum(burst, 1) + (LEVEL_DOUBT + WANDER * weeks_ahead) * np.minimum(
            burst, 1
        )
        return Cases(rates, weights, burst, np.minimum(doubt, 2), np.array(clues, dtype=np.float32))


def _capped(rate: Floats, weight: Floats, weeks: float) -> Floats:
    """No step counts for much more than the steps around it make plausible."""
    around = bell(len(rate), max(8 / weeks, 6))
    np.fill_diagonal(around, 0)
    seen = around @ weight
    mean = ratio(around @ (rate * weight), seen)
    variance = np.maximum(ratio(around @ (rate**2 * weight), seen) - mean**2, mean + 1)
    return np.where(seen > 2, np.minimum(rate, 1.5 * mean + CAP_DEVIATIONS * np.sqrt(variance)), rate)
