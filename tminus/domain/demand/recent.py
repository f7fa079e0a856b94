"""How a product had been selling up to a moment."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.history import Floats
from tminus.domain.demand.smoothing import Moments, fading, per
from tminus.domain.demand.steps import Steps

HALF_LIVES = np.array([1, 3, 8, 20, 60], dtype=np.float32)
"""In weeks."""
LEAN = 0.02
"""The weight with which a short average leans on the next longer one, and so outlasts a stock-out."""


@dataclass(frozen=True)
class Recent:
    """One column per moment. Rates are in units a step."""

    levels: Floats
    """One row per half-life."""
    seen: Floats
    """How many steps each level rests on."""
    uncapped: Floats
    usual: Floats
    burst: Floats
    """Variance per unit sold: 1 for shoppers who come at random and take one each."""
    clues: Floats


def against(rate: Floats, usual: Floats) -> Floats:
    """A log ratio that stays finite when either is zero."""
    floor = 0.05 * usual + 0.02
    return np.asarray(np.log((rate + floor) / (usual + floor)))


def look_back(steps: Steps, at: Moments) -> Recent:
    fades = [fading(steps.count, max(float(life) / steps.weeks, 0.5)) for life in HALF_LIVES]
    weighted, sold = steps.capped * steps.weight, steps.rate * steps.weight
    seen = np.array([at.sums(fade, steps.weight) for fade in fades])
    levels = np.array([at.sums(fade, weighted) for fade in fades])
    longer = per(levels[-1], seen[-1])
    for index in reversed(range(len(fades))):
        levels[index] = longer = (levels[index] + LEAN * longer) / (seen[index] + LEAN)
    usual, total = (levels[2] + levels[3]) / 2 + 1e-3, at.sums(fades[3], sold)
    uncapped = per(total, seen[3])

    # Changes from one step to the next, so that a move to a new level counts once and not for weeks.
    surprise = np.zeros_like(sold)
    surprise[1:] = np.diff(steps.rate, axis=0) ** 2 / 2 * np.minimum(steps.weight[1:], steps.weight[:-1])
    # Until a product has shown its own scatter, it gets a little more than chance alone would give.
    prior = uncapped * np.minimum(1, 3 / (seen[3] + 1)) + 1e-3
    burst = (at.sums(fades[3], surprise) + prior * (1 + 0.05 * uncapped)) / (total + prior)

    idle, age = np.zeros((2, steps.count + 1, steps.units.shape[1]), np.float32)
    for step in range(steps.count):
        idle[step + 1] = (idle[step] + steps.open[step]) * (steps.units[step] == 0)
        age[step + 1] = age[step] + (age[step] + steps.open[step] > 0)
    spans = [fades[0], fades[1], fades[3]]
    roots = [np.log(per(at.sums(fade, steps.roots), at.sums(fade, steps.exposure)) + 0.1) for fade in spans]
    typical = per(at.sums(fades[2], np.sqrt(steps.rate) * steps.weight), seen[2]) ** 2
    clues = [
        *against(np.vstack([levels, uncapped, typical, at.pick(steps.rate, at.step - 1)]), usual),
        np.log(usual + 0.02),
        np.log(burst / (usual + 0.02) + 0.01),
        *(np.sqrt(per(at.sums(fade, steps.selling), at.sums(fade, steps.open))) for fade in [*spans, fades[4]]),
        4 / np.sqrt(1 + seen[4] * steps.weeks),
        2 * (roots[0] - roots[2]),
        2 * (roots[1] - roots[2]),
        roots[2] - np.log(usual + 0.1) / 2,
        at.sums(per(fades[0], fades[0].sum(axis=1, keepdims=True)), steps.open),
        np.log1p(at.pick(idle, at.step)),
        1 / np.sqrt(1 + np.minimum(at.pick(age, at.step) * steps.weeks, 40)),
    ]
    if steps.price is not None and steps.priced is not None:
        price = per(at.sums(fades[3], steps.price), at.sums(fades[3], steps.priced))
        lately = (at.sums(fades[1], steps.price) + 0.1 * price) / (at.sums(fades[1], steps.priced) + 0.1)
        clues += [price, np.clip(4 * (lately - price), -2, 2)]
    return Recent(levels, seen, uncapped, usual, burst, np.array(clues))
