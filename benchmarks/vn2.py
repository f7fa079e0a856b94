"""The shipped forecaster and ordering rule, scored by `../shared/baselines/vn2.py`.

python -m benchmarks.vn2
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

from benchmarks.accuracy import SHARED, baseline
from tminus.domain.demand import HISTORY_DAYS, History, fit, stock_target

SHORT_COST, WEEKLY_HOLDING_COST = 1.0, 0.2
WEEKS_HELD = 1.6
"""A unit left over is often still there a week later. Chosen on replays of the weeks before the contest."""


def categories(skus: pd.Index) -> np.ndarray:
    """The product groups that every entrant was given."""
    master = pd.read_csv(SHARED / "data" / "vn2" / "master.csv")
    master.index = "P" + master["Product"].astype(str) + "@S" + master["Store"].astype(str)
    return master.loc[skus, "ProductGroup"].to_numpy()


def policy(sales: pd.DataFrame, stock: pd.DataFrame) -> pd.Series:
    sales = sales.iloc[:, -(HISTORY_DAYS // 7) :]
    units = np.ascontiguousarray(sales.to_numpy(np.float32))
    history = History(sales.columns[0].date(), "week", units, np.isfinite(units), None, categories(sales.index))
    arrivals = np.zeros((len(units), 8))
    arrivals[:, 0], arrivals[:, 7] = stock["week_1"], stock["week_2"]
    target = stock_target(
        fit(history),
        history.end,
        stock=stock["on_hand"].to_numpy(float),
        arrivals=arrivals,
        arrival_day=14,
        cover_end=20,
        short_cost=SHORT_COST,
        leftover_cost=WEEKLY_HOLDING_COST * WEEKS_HELD,
    )
    return pd.Series(target.shortfall, index=sales.index)


def main() -> None:
    contest = baseline("vn2")
    print(f"T-Minus              {contest.score(policy):,.1f}")
    print(f"Four weeks of cover  {contest.score(contest.four_weeks_of_cover):,.1f}")


if __name__ == "__main__":
    main()
