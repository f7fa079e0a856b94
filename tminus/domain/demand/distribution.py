"""The range of a total: a gamma distribution, which is bell-shaped for steady sellers and lopsided for rare ones."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tminus.domain.demand.history import Floats, Ints
from tminus.domain.demand.smoothing import ratio

_LOG_SPREADS = np.linspace(np.log(0.004), np.log(12), 97)
_LOG_ODDS = np.linspace(-8, 8, 65)
_EDGES = 1 / (1 + np.exp(-_LOG_ODDS))
CHANCES = np.diff(_EDGES, prepend=0, append=1)
"""The probability of each column of `Demand.outcomes`."""


@cache
def _tables() -> tuple[Floats, Floats]:
    """For a mean of 1 and each spread: the quantiles at `_EDGES`, and the average outcome between them."""
    quantiles, outcomes = [], []
    for spread in np.exp(_LOG_SPREADS):
        shape = spread**-2
        logs = np.linspace(max(-7 * spread - 8 * spread**2, -16), np.log1p(7 * spread + 14 * spread**2), 800)
        density = np.exp(shape * (logs - np.exp(logs) + 1))
        mass = (density[1:] + density[:-1]) / 2 * (logs[1] - logs[0])
        # The left tail is exponential in the logarithm, so the part off the grid has a closed form.
        below = np.cumsum(np.append(density[0] / shape, mass))
        units = np.cumsum(np.append(0, mass * np.exp((logs[1:] + logs[:-1]) / 2)))
        quantiles.append(np.exp(np.interp(_EDGES, below / below[-1], logs)))
        outcomes.append(np.diff(np.interp(_EDGES, below / below[-1], units / units[-1]), prepend=0, append=1) / CHANCES)
    return np.array(quantiles), np.array(outcomes)


def _place(value: Floats, grid: Floats) -> tuple[Ints, Floats]:
    position = np.clip((value - grid[0]) / (grid[1] - grid[0]), 0, len(grid) - 1.000001)
    return position.astype(np.intp), position % 1


def quantile_table(levels: Floats) -> tuple[Floats, Floats]:
    """Logarithms of standard deviation over mean, and for each the quantiles of a total whose mean is 1."""
    column, part = _place(np.log(levels / (1 - levels)), _LOG_ODDS)
    table = _tables()[0]
    return _LOG_SPREADS, table[:, column] * (1 - part) + table[:, column + 1] * part


@dataclass(frozen=True)
class Demand:
    """Each product's total over some days."""

    expected: Floats
    deviation: Floats

    def quantile(self, q: Floats | float) -> Floats:
        """The whole units that demand stays within with probability `q`."""
        level = np.clip(np.broadcast_to(q, self.expected.shape), 1e-9, 1 - 1e-9)
        column, across = _place(np.log(level / (1 - level)), _LOG_ODDS)
        row, down = self._row()
        table = _tables()[0]
        left = table[row, column] * (1 - down) + table[row + 1, column] * down
        right = table[row, column + 1] * (1 - down) + table[row + 1, column + 1] * down
        return np.asarray(np.round(self.expected * (left * (1 - across) + right * across)))

    def expected_shortfall(self, stock: Floats | float) -> Floats:
        """The units of demand above `stock`, on average."""
        return np.asarray(np.maximum(self.outcomes() - np.reshape(stock, (-1, 1)), 0) @ CHANCES)

    def outcomes(self) -> Floats:
        """Products by possible totals, from lowest to highest."""
        row, down = self._row()
        table = _tables()[1]
        return np.asarray(
            table[row] * (self.expected * (1 - down))[:, None] + table[row + 1] * (self.expected * down)[:, None]
        )

    def _row(self) -> tuple[Ints, Floats]:
        return _place(np.log(np.maximum(ratio(self.deviation, self.expected), 1e-9)), _LOG_SPREADS)


@dataclass(frozen=True)
class Path:
    """Days by products. Errors are of two kinds: noise averages out over days, and a wrong level does not."""

    expected: Floats
    noise: Floats
    """A variance."""
    drift: Floats
    """A standard deviation."""

    def total(self) -> Demand:
        expected, noise, drift = (
            part.sum(axis=0, dtype=np.float64) for part in (self.expected, self.noise, self.drift)
        )
        return Demand(expected, np.sqrt(noise + drift**2))
