"""The time to forecast every product of the gift shop, fitting included, beside the LightGBM and AutoETS peers.

python -m benchmarks.forecast_speed
"""

import os
import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from benchmarks.accuracy import Shop, baseline
from tminus.domain.demand import History, fit

RUNS, DAYS, LARGER = 5, 28, 10


def forecast(history: History) -> None:
    fit(history).window(history.end, history.end + timedelta(DAYS - 1)).quantile(0.9)


def repeated(history: History, times: int) -> History:
    tables = {name: np.tile(getattr(history, name), (times, 1)) for name in ("units", "in_stock", "price")}
    return replace(history, category=np.tile(history.category, times), **tables)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    shop = Shop(baseline("forecast"), "gift-shop")
    data, origin = shop.data, shop.data.T - DAYS
    history, rows = shop.history(origin), np.arange(len(data.skus))
    larger = repeated(history, LARGER)

    def lightgbm(*, keep_features: bool) -> None:
        if not keep_features:
            data.fcache.clear()
        data.lightgbm(origin, 0, DAYS, rows)

    contenders = {
        "T-Minus": lambda: forecast(history),
        "LightGBM": lambda: lightgbm(keep_features=False),
        "LightGBM, features ready": lambda: lightgbm(keep_features=True),
        "AutoETS": lambda: data.stat("AutoETS", origin, 0, DAYS, rows),
        f"T-Minus, {LARGER} times the products": lambda: forecast(larger),
    }
    runs = [[timed(work) for work in contenders.values()] for _ in range(RUNS)]
    print(f"{len(rows):,} products, {origin} days; medians of {RUNS} interleaved runs")
    for name, times in zip(contenders, zip(*runs, strict=True), strict=True):
        wall, cpu = (statistics.median(part) for part in zip(*times, strict=True))
        print(f"{name:32} {wall:6.2f} s {cpu:6.2f} s CPU")
    for each in (history, larger):
        tracemalloc.start()
        forecast(each)
        print(f"Peak memory for {len(each.units):,} products: {tracemalloc.get_traced_memory()[1] / 1e6:,.0f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    main()
