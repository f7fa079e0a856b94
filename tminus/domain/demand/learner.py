"""Learns from the shop's own past which estimate to trust when, and how wide the range should be.

One small network serves all products. It only adjusts the default weights, so with nothing to learn it changes nothing.
"""

from dataclasses import dataclass, replace

import numpy as np

from tminus.domain.demand.distribution import quantile_table
from tminus.domain.demand.estimates import Cases, Estimates
from tminus.domain.demand.history import Floats, Ints
from tminus.domain.demand.last_year import LastYear
from tminus.domain.demand.smoothing import Moments, fading, per
from tminus.domain.demand.steps import Steps

CASES = 40_000
BATCH = 512
ROUNDS = 250
HIDDEN = 16
PACE = 0.01
DECAY = 0.4
LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.96])
MEAN_WEIGHT = 4
"""Most quantiles of a rare seller are zero whatever its mean, so the mean is scored too."""
MOST_DEVIATIONS = 4
"""A sale further above the mean than this pulls on it no harder."""
LEAD_WEEKS = (2, 4, 8)
WINDOW_WEEKS = (1, 2, 4, 4, 8)
LEAST_STEPS = 6
LEAST_PRODUCTS = 20
ENOUGH_PRODUCTS = 5000
HALF_TRUST_STEPS = 1000
"""With this many product-weeks to learn from, the adjustments count for half."""
MEMORY_WEEKS = 52
MOST_ADJUSTMENT = 4


@dataclass(frozen=True)
class Blend:
    rate: Floats
    plain_rate: Floats
    """By the default weights."""
    burst: Floats
    doubt: Floats


@dataclass(frozen=True)
class Learner:
    centre: Floats
    scale: Floats
    inner: Floats
    outer: Floats

    def adjustments(self, clues: Floats) -> Floats:
        inputs = _inputs(clues, self.centre, self.scale)
        return np.asarray(self.outer @ np.vstack([np.maximum(self.inner @ inputs, 0), inputs]))


def blend(cases: Cases, learner: Learner | None) -> Blend:
    plain = (cases.rates * cases.weights).sum(axis=0)
    if learner is None:
        return Blend(plain, plain, cases.burst, cases.doubt)
    factor = np.exp(np.clip(learner.adjustments(cases.clues), -MOST_ADJUSTMENT, MOST_ADJUSTMENT))
    rate = (cases.rates * cases.weights * factor[:-3]).sum(axis=0) / (cases.weights * factor[:-3]).sum(axis=0)
    return Blend(rate * factor[-3], plain, cases.burst * factor[-2], cases.doubt * factor[-1])


def _inputs(clues: Floats, centre: Floats, scale: Floats) -> Floats:
    return np.vstack([np.clip((clues - centre) / scale, -4, 4), np.ones_like(clues[:1])])


def learn(steps: Steps, last_year: LastYear) -> Learner | None:
    """Replays forecasts from past moments, and scores their quantiles against what then sold."""
    if (stride := steps.units.shape[1] // ENOUGH_PRODUCTS) > 1:
        steps, last_year = steps.every(stride), last_year.every(stride)
    count, products = steps.units.shape
    fade = fading(count, 20 / steps.weeks)[:-1]
    seen = fade @ steps.weight
    size = per(fade @ (steps.capped * steps.weight), seen) * (seen > 0.5)
    usable = int(np.count_nonzero(size > 0))
    if count < LEAST_STEPS or np.count_nonzero(size.any(axis=0)) < LEAST_PRODUCTS:
        return None

    # Larger sellers and recent moments are replayed more often, since more rides on them.
    recency = 0.5 ** (np.arange(count, 0, -1, dtype=np.float32)[:, None] * steps.weeks / MEMORY_WEEKS)
    ladder = (np.cbrt(size) * recency).cumsum(dtype=np.float64)
    wanted, random = min(CASES, 4 * usable), np.random.default_rng(0)
    origin, row = np.divmod(np.searchsorted(ladder, (np.arange(wanted) + 0.5) / wanted * ladder[-1]), products)
    lead = np.minimum(random.exponential(random.choice(LEAD_WEEKS, wanted)), 30) / steps.weeks
    first = origin + lead.astype(np.intp) % (count - origin)
    stop = np.minimum(first + np.ceil(random.choice(WINDOW_WEEKS, wanted) / steps.weeks).astype(np.intp), count)
    before = np.tri(count + 1, count, -1, dtype=np.float32)
    sold, exposure = (t[stop, row] - t[first, row] for t in (before @ steps.units, before @ steps.exposure))
    keep = random.permutation(np.flatnonzero(exposure > 0.3))
    if len(keep) < BATCH:
        return None
    at, sold, exposure = Moments(row[keep], origin[keep]), sold[keep], exposure[keep]
    cases = Estimates(steps, last_year, at).cases((first + stop - 1)[keep] / 2 - at.step)
    worth = 1 / (size[at.step, at.row] ** 0.7 * exposure)
    exposure *= _luck(at.step, sold * worth, blend(cases, None).rate * exposure * worth)
    learner = _train(cases, sold, exposure, worth, random)
    return replace(learner, outer=learner.outer * (usable / (usable + HALF_TRUST_STEPS)))


def _luck(origin: Ints, sold: Floats, due: Floats) -> Floats:
    """Half of what the whole shop gained or lost after each moment: one event, which many products would overstate."""
    cushion = float(due.mean()) + 1e-6
    sold = np.minimum(sold, 4 * due + cushion)
    overall = (sold.sum() + cushion) / (due.sum() + cushion)
    luck = (np.bincount(origin, sold) / overall + 20 * cushion) / (np.bincount(origin, due) + 20 * cushion)
    return np.asarray(np.sqrt(luck)[origin], np.float32)


def _train(cases: Cases, sold: Floats, exposure: Floats, worth: Floats, random: np.random.Generator) -> Learner:
    """Gradient descent (Adam) on the pinball loss of the quantiles and the Poisson loss of the mean."""
    centre, scale = cases.clues.mean(axis=1, keepdims=True), cases.clues.std(axis=1, keepdims=True) + 0.1
    inputs = _inputs(cases.clues, centre, scale)
    width, outputs = len(inputs), len(cases.rates) + 3
    values = np.zeros(HIDDEN * width + outputs * (HIDDEN + width), np.float32)
    slope, momentum, energy, average = (np.zeros_like(values) for _ in range(4))

    def layers(flat: Floats) -> tuple[Floats, Floats]:
        return flat[: HIDDEN * width].reshape(HIDDEN, width), flat[HIDDEN * width :].reshape(outputs, -1)

    (inner, outer), (inner_slope, outer_slope) = layers(values), layers(slope)
    inner[:] = random.normal(0, width**-0.5, inner.shape)
    grid, table = quantile_table(LEVELS)
    bend, table = np.gradient(table, grid, axis=0).T.astype(np.float32), table.T.astype(np.float32)
    levels = LEVELS[:, None].astype(np.float32)
    low, pitch = float(grid[0]), float(grid[1] - grid[0])
    batches = len(sold) // BATCH
    rounds = min(ROUNDS, 8 * batches)
    for done in range(rounds):
        part = slice(done % batches * BATCH, (done % batches + 1) * BATCH)
        hidden = np.vstack([np.maximum(inner @ inputs[:, part], 0), inputs[:, part]])
        factor = np.exp(np.clip(outer @ hidden, -MOST_ADJUSTMENT, MOST_ADJUSTMENT))
        weights = cases.weights[:, part] * factor[:-3]
        weights /= weights.sum(axis=0)
        shares = weights * cases.rates[:, part]
        rate = shares.sum(axis=0) + 1e-6
        mean = rate * factor[-3] * exposure[part]
        noise, doubt = cases.burst[part] * factor[-2] / mean, cases.doubt[part] * factor[-1]
        spread = noise + doubt
        place = np.clip((np.log(spread) / 2 - low) / pitch + 0.5, 0, len(grid) - 1).astype(np.intp)
        quantiles = table.take(place, axis=1)
        miss = ((quantiles * mean > sold[part]) - levels) * (mean * worth[part])
        by_spread = (miss * bend.take(place, axis=1)).sum(axis=0) / (2 * spread)
        by_mean = (miss * quantiles).sum(axis=0) - by_spread * noise
        by_mean += MEAN_WEIGHT * np.maximum(mean - sold[part], -MOST_DEVIATIONS * mean * np.sqrt(spread)) * worth[part]
        error = np.vstack([(shares / rate - weights) * by_mean, by_mean, by_spread * noise, by_spread * doubt])
        outer_slope[:] = error @ hidden.T
        inner_slope[:] = (outer[:, :HIDDEN].T @ error * (hidden[:HIDDEN] > 0)) @ inputs[:, part].T
        momentum += 0.1 * (slope - momentum)
        energy += max(0.01, 1 / (done + 1)) * (slope**2 - energy)
        values -= PACE * (1 - 0.8 * done / rounds) * (momentum / (np.sqrt(energy) + 1e-6) + DECAY * values)
        # The average over the later rounds is steadier than the last one.
        average += (values - average) / max(1, done - rounds // 2)
    return Learner(centre, scale, *layers(average))
