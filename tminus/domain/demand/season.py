"""The whole shop's rhythm: its weekdays, its slow swing through the year, and its spikes."""

from dataclasses import dataclass

import numpy as np

from tminus.domain.demand.cleaning import Sales
from tminus.domain.demand.history import PERIOD_DAYS, PERIODS_A_YEAR, Floats, History, Mask
from tminus.domain.demand.smoothing import bell, ratio, running_median

SWING_DAYS = 10
LOWEST_SWING = 0.2
"""Sales in the dead of the year are scaled up by no more than this allows."""
SPIKE_REACH_DAYS = 42
SPIKE_ERRORS = 2.5
LASTING_DAYS = 7
GRACE_DAYS = 42
"""A product stays in the range this long after its last sale."""
OLDER_YEAR_WEIGHT = 0.6
PRIOR_YEARS = 1
"""How many years of agreement a season that stands clear of the noise is credited with."""


@dataclass(frozen=True)
class Season:
    """A product's multiplier is `swing * (1 + keenness * spike)` on the way up; closures hit all alike."""

    known: bool
    past_swing: Floats
    """Per period of the history, weekdays included."""
    past_spike: Floats
    swing: Floats
    """Per period of the year that follows the history."""
    spike: Floats
    unexplained: Floats
    """The share of each spike for which no discount is on record."""
    move: Floats
    """How far the swing stands from today's and above the year's average, as a logarithm."""
    keenness: Floats
    """Per product: how strongly it joins in the shop's spikes."""


def find_season(history: History, sales: Sales, discounted: Floats) -> Season:
    """`discounted` is the share of products on discount in each period."""
    periods, year, days = history.periods, PERIODS_A_YEAR[history.period], PERIOD_DAYS[history.period]
    index, error, seen = _shop_index(history, sales)
    weekday = _weekdays(index, seen) if history.period == "day" else np.ones(1)
    past_weekday, next_weekday = np.resize(weekday, periods), weekday[(periods + np.arange(year)) % len(weekday)]
    weight = seen * past_weekday * (past_weekday > 0.2)
    index, error = ratio(index, past_weekday), ratio(error, past_weekday)

    spike, usual = _spikes(index, error, weight > 0, max(2, round(SPIKE_REACH_DAYS / days)))
    _drop_lasting_change(spike, weight > 0, year, round(LASTING_DAYS / days))
    keenness = _keenness(sales, usual * past_weekday, spike)
    calm = np.where(spike > -0.9, index / np.maximum(1 + spike, 0.1), usual)
    if periods < year or not weight.any():
        flat = np.zeros(year)
        return Season(False, past_weekday, spike, next_weekday, flat, flat, flat, keenness)

    slot = (np.arange(periods) - periods) % year
    recency = weight * OLDER_YEAR_WEIGHT ** ((periods - 1 - np.arange(periods)) // year)

    def yearly(values: Floats) -> Floats:
        return np.bincount(slot, values * recency, year).astype(np.float64)

    calm = ratio(calm, _trend(calm, weight, year), 1)
    around = bell(year, max(SWING_DAYS / days, 0.5), circular=True)
    swing = ratio(around @ yearly(calm), around @ yearly(np.ones(periods)), 1)
    # Smoothing shaves a peak, so what it missed is smoothed in turn and put back.
    swing *= ratio(around @ yearly(calm), around @ yearly(swing[slot]), 1)
    swing = ratio(swing, swing.mean(keepdims=True), 1)
    swing = np.maximum(1 + (swing - 1) * _trust(calm, weight, swing, year, max(SWING_DAYS / days, 0.5)), LOWEST_SWING)
    spike_again = ratio(yearly(spike), yearly(np.ones(periods)))
    unexplained = np.clip(ratio(yearly(spike * (discounted < 0.1)), yearly(spike)), 0, 1)
    move = np.hypot(np.log(swing / swing[-1]), np.log(np.maximum(swing, 1)))
    return Season(
        True, swing[slot] * past_weekday, spike, swing * next_weekday, spike_again, unexplained, move, keenness
    )


def _shop_index(history: History, sales: Sales) -> tuple[Floats, Floats, Floats]:
    """Sales against what the products then in the range usually sell, its standard error, and where it is known."""
    columns = np.arange(history.periods, dtype=np.int32)
    retired = sales.last_sale + round(GRACE_DAYS / PERIOD_DAYS[history.period])
    listed = sales.on_sale & (columns <= retired.astype(np.int32)[:, None])
    sold = sales.units.sum(axis=1)
    usual = ratio(sold, listed.sum(axis=1, dtype=np.float32))
    # Square roots keep a few best sellers, or one large order, from speaking for the shop.
    burst = ratio(np.einsum("ij,ij->i", sales.units, sales.units), sold)
    say = ratio(np.ones_like(burst), np.sqrt(burst))
    size = np.einsum("i,ij->j", say * usual, listed)
    index = ratio(say @ sales.units, size)
    squares = (
        np.einsum("i,ij,ij->j", say**2, sales.units, sales.units)
        - 2 * index * ((say**2 * usual) @ sales.units)
        + index**2 * np.einsum("i,ij->j", (say * usual) ** 2, listed)
    )
    length = np.diff(history.edges()) / PERIOD_DAYS[history.period]
    # Products count from their first sale, so a period full of first sales is bound to look good.
    newcomers = np.bincount(sales.first_sale, say * usual, history.periods + 1)[:-1]
    return index / length, ratio(np.sqrt(np.maximum(squares, 0)), size), (newcomers < 0.15 * size) * 1.0


def _weekdays(index: Floats, seen: Floats) -> Floats:
    """By column modulo seven, and flat unless the weeks agree with each other."""
    weeks = min(len(index) // 7, 52)
    start = len(index) - 7 * weeks
    table = index[start:].reshape(weeks, 7)
    table = table[seen[start:].reshape(weeks, 7).all(axis=1) & (table.sum(axis=1) > 0)]
    if len(table) < 3:
        return np.ones(7)
    shares = table / table.mean(axis=1, keepdims=True)
    profile = shares.mean(axis=0)
    trust = max(0.0, 1 - shares.var(axis=0, ddof=1).mean() / len(table) / max(profile.var(), 1e-9))
    return np.asarray(np.roll(1 + trust * (profile - 1), start))


def _spikes(index: Floats, error: Floats, is_open: Mask, reach: int) -> tuple[Floats, Floats]:
    """Periods far from the weeks around them, as a fraction above (or below) those weeks; and that usual level."""
    spike, usual = np.zeros(len(index)), index.astype(np.float64)
    if is_open.sum() < 8:
        return spike, usual
    values = index[is_open]
    level = running_median(values, min(reach, len(values) - 1))
    excess = ratio(values - level, level)
    # On a square-root scale a quiet day and a busy one are equally noisy.
    distance = 2 * (np.sqrt(np.maximum(1 + excess, 0)) - 1)
    noise = ratio(error[is_open] ** 2, level * values)
    scatter = max(1.48 * float(np.median(np.abs(distance))) + 0.01, float(np.median(noise)) ** 0.5)
    # Lumpy sales have long tails, so the lumpier they are, the more standard errors a spike must clear.
    bar = (SPIKE_ERRORS * (1 + scatter * (excess > 0))) ** 2 * np.maximum(noise, scatter**2)
    clear = np.maximum(0, 1 - (bar / np.maximum(distance**2, 1e-9)) ** 2)
    # Where the usual is next to nothing, any sale would look like a spike.
    spike[is_open] = excess * clear * (level > 0.3 * values.mean()) * (np.mean(values > 0) > 0.5)
    usual[is_open] = level
    return spike, usual


def _drop_lasting_change(spike: Floats, is_open: Mask, year: int, lasting: int) -> None:
    """A spike that has gone on for a while, has not ended and did not happen last year is a new level."""
    ordinary = np.flatnonzero((spike == 0) & is_open)
    start = int(ordinary[-1]) + 1 if len(ordinary) else 0
    last_year = spike[max(start - year, 0) : max(len(spike) - year, 0)]
    if len(spike) - start > lasting and last_year.sum() * spike[start:].sum() <= 0:
        spike[start:] = 0


def _keenness(sales: Sales, usual: Floats, spike: Floats) -> Floats:
    peaks = np.flatnonzero(spike > 0)
    if not len(peaks):
        return np.ones(len(sales.units), np.float32)
    calm = (np.convolve(spike > 0, np.ones(13))[6:-6] > 0) & (spike == 0)
    size = ratio(sales.units[:, calm].sum(axis=1), sales.on_sale[:, calm] @ usual[calm].astype(np.float32))
    expected = size[:, None] * usual[peaks] * sales.on_sale[:, peaks]
    extra = (expected * spike[peaks]).sum(axis=1)
    burst = ratio(sales.units[:, calm].var(axis=1), sales.units[:, calm].mean(axis=1), 1) if calm.any() else 1
    noise = burst * (expected * (1 + spike[peaks])).sum(axis=1)
    own = ratio((sales.units[:, peaks] - expected).sum(axis=1), extra, 1)
    trust = ratio(0.15 * extra**2, 0.15 * extra**2 + noise)
    return np.clip(1 + trust * (own - 1), 0, 5).astype(np.float32)


def _trend(calm: Floats, weight: Floats, year: int) -> Floats:
    """Growth, told from season by comparing each period with the same one a year before."""
    periods = len(calm)
    both = np.minimum(weight[year:], weight[:-year])
    if not both.any():
        return np.ones(periods)
    around = bell(periods - year, year / 4)
    growth = np.log(np.clip(ratio(around @ (calm[year:] * both), around @ (calm[:-year] * both), 1), 0.2, 5))
    growth *= min(1, both.sum() / (year / 8))
    midpoints = np.arange(periods - year) + year / 2
    trend = np.exp(np.cumsum(np.interp(np.arange(periods), midpoints, growth)) / year)
    return np.asarray(trend * (calm @ weight) / (trend @ weight))


def _trust(calm: Floats, weight: Floats, swing: Floats, year: int, width: float) -> float:
    """How much of the swing will come again: what noise cannot explain, and what the years agree on."""
    values = calm[weight > 0]
    if len(values) < 3:
        return 0.0
    years = len(calm) / year
    noise = np.mean(np.diff(values) ** 2) / 2 / (2.5 * width * years)
    beyond_noise = max(0.0, 1 - 1.5 * noise / max(float(swing.var()), 1e-9))
    around = bell(len(calm), width)
    smooth = ratio(around @ (calm * weight), around @ weight, 1) - 1
    now, then = smooth[year:], smooth[:-year]
    agreement = min(max(2 * float(now @ then) / (float(now @ now) + float(then @ then) + 1e-9), 0), 1)
    repeats = years * agreement / (1 + (years - 1) * agreement)
    overlap = (years - 1) ** 2
    return float((PRIOR_YEARS * beyond_noise + overlap * min(repeats, beyond_noise)) / (PRIOR_YEARS + overlap))
