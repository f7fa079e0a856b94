"""Tools for what has sold, and what will."""

from decimal import Decimal

from tminus.assistant.arguments import Day, Search, Skip
from tminus.assistant.catalogue.products import matching
from tminus.assistant.found import MOST_ROWS, Found, pick
from tminus.assistant.tool import reads
from tminus.db import catalogue, history, reports
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.refusal import Refusal
from tminus.tools import evidence


@reads(
    "revenue turnover income money made took best worst top seller popular report trend compare last yesterday spend"
)
def summarize_sales(
    tx: Tx,
    start: Day,
    end: Day,
    group_by: reports.Grouping = "total",
    rank: reports.Ranking | None = None,
    search: Search = "",
    skip: Skip = 0,
) -> Found:
    """Units sold, takings and orders between two past days, in total or grouped. Use it for best sellers and trends.

    Not for the future: use get_forecast.
    """
    if end < start:
        raise Refusal(f"end ({end}) is before start ({start}). Swap them.")
    days, covered = (end - start).days + 1, reports.days_covered(tx, start, end)
    if not covered:
        known = history.last_day(tx)
        until = f"The data ends on {known}: try earlier days." if known else "Ask the merchant to import their sales."
        raise Refusal(f"Sales from {start} to {end} are unknown, which is not zero. {until}")
    rows = reports.sales(tx, start, end, group_by, rank, matching(tx, search) if search else None, skip, MOST_ROWS + 1)
    unpriced = any(row["units_without_price"] for row in rows)
    for row in rows:
        row["takings"] = row["takings"] and tx.store.currency.round(Decimal(row["takings"]))
        if not unpriced:
            del row["units_without_price"]
        if "orders" in row:
            row["orders"] = row["orders"] or None
    notes = [f"The data covers {covered:,} of these {days:,} days. The others are unknown."] * (covered < days)
    about = f"Sales{f' of {search}' if search else ''} from {start} to {end}"
    return Found(f"{about}, by {group_by}." if rows else f"{about}: none.", rows, notes=notes)


@reads("predict expect estimate project future next coming will sell how many")
def get_forecast(tx: Tx, start: Day, end: Day, search: Search = "", skip: Skip = 0) -> Found:
    """Expected demand for each product between two future days, with a median (p50) and a high figure (p90).
    Use it for how much will sell.

    Not for whether the stock lasts: use list_stockouts.
    """
    skus = {product.sku for product in catalogue.by_id(tx, matching(tx, search)).values()}
    lines = [line for line in evidence.get_forecast(tx, start, end) if line.sku in skus]
    return Found(
        f"Demand for {words.count(len(lines), 'product')} from {start} to {end}. The largest first.",
        [pick(line, "sku title expected p50 p90") for line in lines[skip : skip + MOST_ROWS + 1]],
        {"expected_units": round(sum(line.expected for line in lines))},
    )


@reads("accuracy accurate reliable trust error wrong good prediction bias track record")
def get_backtest(tx: Tx) -> Found:
    """How the forecast would have done on this store's past, beside a moving average. Use it to judge the forecast.

    Not for the forecast itself: use get_forecast.
    """
    rows = [
        pick(each, "first_day last_day")
        | {"sold": round(each.actual), "forecast": round(each.forecast.units)}
        | {"error_percent": 100 * each.forecast.wape, "moving_average_error_percent": 100 * each.moving_average.wape}
        for each in evidence.get_backtest(tx).windows
    ]
    return Found("Errors per product, in % of units sold." if rows else "The history is too short to tell.", rows)
