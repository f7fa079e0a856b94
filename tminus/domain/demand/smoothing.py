"""Averages over neighbouring periods and over related products."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tminus.domain.demand.history import Floats, Ints


@dataclass(frozen=True)
class Moments:
    """Pairs of a product and the first step that is not yet known."""

    row: Ints
    step: Ints

    def pick(self, table: Floats, step: Ints) -> Floats:
        return np.asarray(table.take(np.maximum(step, 0) * table.shape[1] + self.row))

    def sums(self, fade: Floats, table: Floats) -> Floats:
        """The table's steps before each moment, weighed by `fading`."""
        first = self.step.min(initial=len(fade) - 1)
        return self.pick(fade[first:] @ table, self.step - first)


def per(top: Floats, bottom: Floats) -> Floats:
    """A quicker `ratio`, for a top that is zero wherever the bottom is."""
    return np.asarray(top / np.maximum(bottom, 1e-9))


def ratio(top: Floats, bottom: Floats, otherwise: float = 0.0) -> Floats:
    usable = bottom > 1e-9
    return np.where(usable, top / np.where(usable, bottom, 1), otherwise)


def bell(size: int, width: float, *, circular: bool = False) -> Floats:
    """A square matrix of weights that fall off with the distance between two periods."""
    distance = np.abs(np.arange(size)[:, None] - np.arange(size))
    if circular:
        distance = np.minimum(distance, size - distance)
    weights = np.exp(-0.5 * (np.arange(size) / width) ** 2)
    return np.asarray(np.where(weights > 1e-3, weights, 0)[distance], np.float32)


def fading(size: int, half_life: float) -> Floats:
    """Row t weighs the periods before t, the latest most."""
    age = np.arange(size + 1)[:, None] - 1 - np.arange(size)
    # Weights too small to matter are dropped, since they would make the arithmetic crawl.
    return np.where((age >= 0) & (age < 20 * half_life), 0.5 ** (np.abs(age) / half_life), 0).astype(np.float32)


def running_median(series: Floats, reach: int) -> Floats:
    return np.asarray(np.median(sliding_window_view(np.pad(series, reach, mode="reflect"), 2 * reach + 1), axis=1))


def category_totals(values: Floats, category: Ints) -> Floats:
    """Each product's value replaced by its category's total, along the last axis. No category is a category of one."""
    _, group = np.unique(np.where(category < 0, -1 - np.arange(len(category)), category), return_inverse=True)
    totals = np.array([np.bincount(group, row) for row in np.atleast_2d(values)], np.float32)
    return totals.take(group, axis=1).reshape(values.shape)
