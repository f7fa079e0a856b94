"""Forecast accuracy by the protocol of `../shared/baselines/forecast.py`, beside its peers.

    python -m benchmarks.accuracy [--peers] [data set ...]

The peers take over ten minutes, so they run only with `--peers`.
"""

import argparse
import copy
import importlib.util
import os
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from types import ModuleType

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

from tminus.domain.demand import HISTORY_DAYS, History, Promotion, fit, period_of

SHARED = Path("../shared")
PRICES_ONLY = ", prices only"
FLAGS = {"promoted": "promo", "featured": "feature"}


def baseline(name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"baseline_{name}", SHARED / "baselines" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Shop:
    """One data set as a store would hold it. Like the peers it has no categories."""

    def __init__(self, protocol: ModuleType, name: str) -> None:
        self.data = data = protocol.Data(name)
        rows = pd.read_parquet(SHARED / "data" / name / "long.parquet")

        def wide(column: str) -> np.ndarray:
            table = rows.pivot(index="sku", columns="date", values=column)
            return np.ascontiguousarray(table.reindex(index=data.skus, columns=data.dates).to_numpy(np.float32))

        self.units = wide("units")
        self.in_stock = wide("in_stock") != 0 if data.has_stock else np.ones(self.units.shape, dtype=bool)
        self.price = wide("price") if "price" in data.X else None
        self.flags = {flag: wide(column) for flag, column in FLAGS.items() if column in data.X}
        self.period = period_of(day.date() for day in data.dates)

    def history(self, origin: int) -> History:
        known = slice(max(0, origin - self.data.n(HISTORY_DAYS)), origin)
        price = None if self.price is None else self.price[:, known].copy()
        units, in_stock = self.units[:, known].copy(), self.in_stock[:, known].copy()
        first_day = self.data.dates[known.start].date()
        flags = {flag: table[:, known].copy() for flag, table in self.flags.items()}
        return History(first_day, self.period, units, in_stock, price, np.full(len(units), -1), **flags)

    def without_flags(self) -> "Shop":
        shop = copy.copy(self)
        shop.flags, shop.data = {}, copy.copy(self.data)
        shop.data.X, shop.data.cache, shop.data.fcache = {"price": self.data.X["price"]}, {}, {}
        return shop

    def forecast(self, origin: int, gap: int, length: int) -> pd.DataFrame:
        history = self.history(origin)
        forecaster = fit(history)
        starts = [history.start_of(history.periods + step) for step in range(gap + length + 1)]
        promotions = []
        if "price" in self.data.cfg.get("plan", []):
            for step in range(gap + length):
                off = np.nan_to_num(1 - self.price[:, origin + step] / forecaster.regular_price)
                flags = {flag: table[:, origin + step] for flag, table in self.flags.items()}
                promotions.append(Promotion(starts[step], starts[step + 1] - timedelta(1), off, **flags))
        demand = forecaster.window(starts[gap], starts[-1] - timedelta(1), promotions)
        return pd.DataFrame({"f": demand.expected, "q90": demand.quantile(0.9)})


def tasks(data: object) -> Iterator[tuple[str, list[int], int, int]]:
    """The protocol's. A quarter holds few promotions, so those of the year before it are scored as well."""
    for task, origins, gap, length in data.tasks():
        yield task, origins, gap, length
        if task == "promo":
            yield "promo, year before", list(range(origins[0] - data.year, origins[0])), gap, length


def measure(protocol: ModuleType, name: str, with_peers: bool) -> list[dict]:
    shop = Shop(protocol, name)
    data, methods = shop.data, ["T-Minus"]
    if with_peers:
        methods += ["MA28", "MA90", *protocol.STATS, "LightGBM"] + ["MA90_instock"] * data.has_stock
        methods += ["LastYear", "MA90xSeason"] * (1.5 * data.year < data.T)
    entrants = [(method, method, shop) for method in methods]
    if shop.flags:
        unflagged = shop.without_flags()
        entrants += [
            (method + PRICES_ONLY, method, unflagged) for method in ("T-Minus", "LightGBM") if method in methods
        ]
    results = []
    for task, origins, gap, length in tasks(data):
        for label, method, source in entrants:
            parts = []
            for origin in origins:
                if method == "T-Minus":
                    rows = np.flatnonzero(data.active(origin))[: protocol.MAX_SKUS]
                    part = source.forecast(origin, gap, length).iloc[rows]
                else:
                    rows, expected, high, _ = source.data.forecast(method, origin, gap, length)
                    part = pd.DataFrame({"f": expected, "q90": high})
                part = part.assign(y=data.actual(origin, gap, length)[rows])
                if task.startswith("promo"):
                    part = part[data.promoted(origin, gap, length)[rows]]
                parts.append(part.dropna(subset="y"))
            results.append({"data": name, "task": task, "method": label, **protocol.score(pd.concat(parts))})
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    protocol = baseline("forecast")
    results = [row for name in options.names or protocol.SETS for row in measure(protocol, name, options.peers)]
    table = pd.DataFrame(results)[["data", "task", "method", "n", "wape", "pin90", "cover", "bias"]]
    print(table.round(1).to_string(index=False))


if __name__ == "__main__":
    main()
