"""The demand forecast and the ordering rule. `docs/forecasts.md` explains the method."""

from tminus.domain.demand.backtesting import Backtest, Comparison, Score, backtest
from tminus.domain.demand.distribution import Demand
from tminus.domain.demand.forecaster import DORMANT_DAYS, RECENT_DAYS, Forecaster, fit
from tminus.domain.demand.history import HISTORY_DAYS, History, PastEvent, Period, Promotion, period_of
from tminus.domain.demand.ordering import StockTarget, stock_target
from tminus.domain.demand.response import ASSUMED_RESPONSE, Response

__all__ = [
    "ASSUMED_RESPONSE",
    "DORMANT_DAYS",
    "HISTORY_DAYS",
    "RECENT_DAYS",
    "Backtest",
    "Comparison",
    "Demand",
    "Forecaster",
    "History",
    "PastEvent",
    "Period",
    "Promotion",
    "Response",
    "Score",
    "StockTarget",
    "backtest",
    "fit",
    "period_of",
    "stock_target",
]
