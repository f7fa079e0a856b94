"""What earlier years say about a product's own season, over and above the shop's."""

import copy
from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.history import Floats, Ints
from tminus.domain.demand.smoothing import Moments, bell, category_totals, fading, per
from tminus.domain.demand.steps import Steps

AROUND_WEEKS = 3
FOLLOWING_TRUST = 0.7
CATEGORY_TRUST = 0.8
HALF_TRUST_MEMBERS = 5


@dataclass(frozen=True)
class YearAgo:
    """One entry per moment."""

    level: Floats
    """The product's rate a year before the moment."""
    known: Floats
    """From 0 to 1."""
    tracking: Floats
    """The correlation between its recent months and the same months a year before."""
    following: Floats
    """How much more (or less) than the shop it swings, as a slope on the root of its rate."""
    centre: Floats
    """The shop's swing at which that slope is anchored."""


class LastYear:
    def __init__(self, steps: Steps, category: Ints) -> None:
        self.year = steps.year
        around = bell(steps.count, max(AROUND_WEEKS / steps.weeks, 0.5))
        around /= around.sum(axis=1, keepdims=True)
        self.seen = around @ steps.weight
        self.rate = per(around @ (steps.capped * steps.weight), self.seen)
        self._swing = np.log(around @ steps.swing + 0.05)
        self._category = _rest_of_category(steps, category, around) if (category >= 0).any() else None

    def every(self, stride: int) -> "LastYear":
        """For an even sample of the products."""
        sample = copy.copy(self)
        sample.seen, sample.rate = self.seen[:, ::stride].copy(), self.rate[:, ::stride].copy()
        sample._category = None if self._category is None else self._category[:, ::stride].copy()
        return sample

    def year_ago(self, steps: Steps, at: Moments) -> YearAgo:
        if steps.count < self.year:
            return YearAgo(*np.zeros((5, len(at.row)), np.float32))
        weighted = steps.capped * steps.weight
        averages = []
        for weeks in (8, 3):
            fade = fading(steps.count, max(weeks / steps.weeks, 0.5))
            fade = np.vstack([np.zeros_like(fade[: self.year]), fade[: -self.year]])
            seen = at.sums(fade, steps.weight)
            averages.append(per(at.sums(fade, weighted), seen))
        root = np.sqrt(steps.capped)

        weight, before = np.zeros_like(root), np.zeros_like(root)
        weight[self.year :] = steps.weight[self.year :] * self.seen[: -self.year]
        before[self.year :] = np.sqrt(self.rate[: -self.year])
        fit = _Regression(at, fading(steps.count, 40 / steps.weeks), weight, before, root)
        tracking = fit.covariance / np.sqrt(fit.x_variance * fit.y_variance + 0.01)
        tracking *= fit.count / (fit.count + 6 / steps.weeks)

        fit = _Regression(at, fading(steps.count, 200 / steps.weeks), steps.weight, self._swing[:, None], root)
        size = fit.y_mean + 1e-3
        scatter = np.maximum(fit.y_variance - fit.covariance**2 / (fit.x_variance + 1e-3), 0) / size**2
        following = fit.covariance / size / (fit.x_variance + 4 * scatter / fit.count + 1e-3)
        # Within its first half year, a product's launch cannot be told from a season.
        following *= np.clip((fit.count * steps.weeks - 26) / 13, 0, 1) * (at.step >= self.year)
        return YearAgo((averages[0] + averages[1]) / 2, np.minimum(seen / 2, 1), tracking, following, fit.x_mean)

    def change(self, at: Moments, then: Ints, year_ago: YearAgo) -> Floats:
        """The multiplier from now to the step that `then` is a year before, for the product's kind of season."""

        def height(step: Ints) -> Floats:
            return np.maximum(1 + year_ago.following * (self._swing[np.maximum(step, 0)] - year_ago.centre), 0.3)

        change = np.clip(height(then) / height(at.step - 3), 0.4, 2.5) ** (2 * FOLLOWING_TRUST)
        if self._category is not None:
            rise = at.pick(self._category, then) - at.pick(self._category, at.step - self.year - 3)
            change *= np.exp(np.clip(rise, -2, 2) * (at.step >= self.year))
        return np.asarray(change)


def _rest_of_category(steps: Steps, category: Ints, around: Floats) -> Floats:
    """How the category's other products sold against their usual: a logarithm, shrunk where they are few."""
    usual = per((steps.capped * steps.weight).sum(axis=0), steps.weight.sum(axis=0))
    say = steps.weight / np.sqrt(usual + 1e-3)
    sold, due, others = (
        category_totals(part, category) - part for part in (steps.capped * say, usual * say, np.sign(usual))
    )
    trust = CATEGORY_TRUST * others / (others + HALF_TRUST_MEMBERS)
    return np.asarray(trust * np.log((around @ sold + 3) / (around @ due + 3)))


class _Regression:
    """Weighted moments of two tables, over the steps before each moment."""

    def __init__(self, at: Moments, fade: Floats, weight: Floats, x: Floats, y: Floats) -> None:
        self.count = at.sums(fade, weight) + 1e-3
        weighted_x, weighted_y = weight * x, weight * y
        self.x_mean, self.y_mean = at.sums(fade, weighted_x) / self.count, at.sums(fade, weighted_y) / self.count
        self.x_variance = np.maximum(at.sums(fade, weighted_x * x) / self.count - self.x_mean**2, 0)
        self.y_variance = np.maximum(at.sums(fade, weighted_y * y) / self.count - self.y_mean**2, 0)
        self.covariance = at.sums(fade, weighted_x * y) / self.count - self.x_mean * self.y_mean
