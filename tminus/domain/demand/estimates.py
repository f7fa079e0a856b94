"""Several plain estimates of a product's rate, the weight each deserves by default, and the clues for doing better."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.history import Floats
from tminus.domain.demand.last_year import LastYear
from tminus.domain.demand.recent import HALF_LIVES, against, look_back
from tminus.domain.demand.smoothing import Moments
from tminus.domain.demand.steps import Steps

WANDER = 0.004
"""The variance that a product's rate gains in a week, relative to its square."""
LEVEL_DOUBT = 0.015
MOST_GROWTH = 4


@dataclass(frozen=True)
class Cases:
    """One column per moment."""

    rates: Floats
    """One row per estimate, in units a step."""
    weights: Floats
    burst: Floats
    doubt: Floats
    """The variance of the rate, relative to its square."""
    clues: Floats


class Estimates:
    """What was known at some moments: today for the forecast, and past ones to learn from."""

    def __init__(self, steps: Steps, last_year: LastYear, at: Moments) -> None:
        self._weeks, self._last_year, self._at = steps.weeks, last_year, at
        self._capped = steps.capped
        self.recent = look_back(steps, at)
        self._year_ago = last_year.year_ago(steps, at)

    def cases(self, ahead: Floats) -> Cases:
        """For the step that lies `ahead` steps after the first unknown one."""
        at, recent, year_ago, year = self._at, self.recent, self._year_ago, self._last_year.year
        levels, burst, usual = recent.levels, recent.burst, recent.usual
        weeks_ahead = np.minimum((ahead + 0.5) * self._weeks, 52).astype(np.float32)

        # Short averages are noisy and long ones are stale; each is weighed by the sum of both errors.
        noise = burst / usual / (2 * recent.seen + 0.05)
        shift = np.maximum((levels - levels[0]) ** 2 / usual**2 - 4 * noise[0], 0)
        errors = noise + WANDER * (HALF_LIVES[:, None] + weeks_ahead / 4) + shift
        weights = 1 / errors**2
        weights /= weights.sum(axis=0)
        level = (weights * levels).sum(axis=0)

        then = at.step + np.round(ahead).astype(np.intp) % year - year
        last_year = at.pick(self._last_year.rate, then)
        had_then = np.minimum(1.5 * at.pick(self._last_year.seen, then), 1) * (then >= 0)
        cushion = 0.3 * burst + 0.1 * last_year + 1e-3
        growth = np.minimum(((levels[1] + levels[2]) / 2 + cushion) / (year_ago.level + cushion), MOST_GROWTH)
        repeat = last_year * (1 + year_ago.known * (growth - 1))
        # Last year counts for more the further it stands from today's level, measured in noise.
        gap = (repeat - level) ** 2 / (burst * (repeat + level) / 4 + 1e-6)
        share = had_then * (0.1 + 0.4 * gap / (gap + 8) + 0.45 * gap / (gap + 80))
        share = np.minimum(share * np.exp(year_ago.tracking - 0.2), 0.95)

        own = np.vstack([levels, recent.uncapped]) * self._last_year.change(at, then, year_ago)
        repeat_clue = against(repeat, usual) * had_then
        clues = [
            recent.clues,
            repeat_clue,
            against(last_year, usual) * had_then,
            against(year_ago.level, usual) * year_ago.known,
            against(at.pick(self._capped, then), usual) * had_then,
            against(at.pick(self._last_year.rate, at.step - year + 4), usual) * year_ago.known,
            had_then,
            year_ago.known,
            year_ago.tracking,
            year_ago.tracking * repeat_clue,
            np.log1p(np.minimum(weeks_ahead, 26)) + np.zeros_like(usual),
        ]
        # A product steadier than chance is taken to stay so.
        doubt = (errors.min(axis=0) / 2 + LEVEL_DOUBT + WANDER * weeks_ahead) * np.minimum(burst, 1)
        return Cases(
            rates=np.vstack([own, repeat, last_year]),
            weights=np.vstack([weights * (1 - share) * 0.9, (1 - share) * 0.1, share * 0.9, share * 0.1]),
            burst=burst,
            doubt=np.minimum(doubt, 2),
            clues=np.vstack(clues),
        )
