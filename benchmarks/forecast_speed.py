"""The time to forecast every product of the gift shop, fitting included, beside the LightGBM and AutoETS peers."""

import os
from dataclasses import replace
from datetime import timedelta
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from benchmarks.accuracy import Shop, baseline
from benchmarks.timing import at_each_size, side_by_side, verdict
from tminus.domain.demand import History, fit

DAYS = 28


def repeated(history: History, times: int) -> History:
    tables = {name: np.tile(getattr(history, name), (times, 1)) for name in ("units", "in_stock", "price")}
    return replace(history, category=np.tile(history.category, times), **tables)


def repeated_data(data: Any, times: int) -> Any:
    """The same for the peers' tables."""

    def tiled(tables: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        return tuple(np.concatenate([each] * times) for each in tables)

    data.skus, data.first, data.Y = tiled((data.skus, data.first, data.Y))
    data.C, data.Cin, data.X = tiled(data.C), tiled(data.Cin), {name: tiled(each) for name, each in data.X.items()}
    return data


def measure(size: int) -> dict[str, float]:
    shop = Shop(baseline("forecast"), "gift-shop")
    origin = shop.data.T - DAYS
    history, data = repeated(shop.history(origin), size), repeated_data(shop.data, size)
    rows = np.arange(len(data.skus))

    def lightgbm() -> None:
        data.fcache.clear()
        data.lightgbm(origin, 0, DAYS, rows)

    contenders = {
        "T-Minus": lambda: fit(history).window(history.end, history.end + timedelta(DAYS - 1)).quantile(0.9),
        "LightGBM": lightgbm,
    }
    if size == 1:
        # It fits each product alone, so it cannot catch up with more of them.
        contenders["AutoETS"] = lambda: data.stat("AutoETS", origin, 0, DAYS, rows)
    ours, *peers = (each.seconds for each in side_by_side(contenders).values())
    verdict("Times the speed of the faster peer", min(peers) / ours, min(peers) >= 5 * ours, "5")
    return {"The forecast": ours}


if __name__ == "__main__":
    at_each_size(measure)
