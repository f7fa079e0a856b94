"""From the lines of a sales file to its orders: who bought, and how far each has come."""

import re

import polars as pl

from tminus.connectors.files.shaping import NOTHING, Reading, folded
from tminus.domain.customer_orders import Parcel, State, state_called, state_of_lines, stored_parcels

COLUMNS = ("number", "email", "fulfilment", "shipped_on", "carrier", "tracking_number", "tracking_url")
"""Those that say something of an order, and nothing of demand."""
MOST_ORDERS = 100_000
"""Of one file. Nobody waits for an older one, and a till's history may have an order for every line."""
_PARCEL = ("carrier", "tracking_number", "tracking_url")
_ROUNDED = r"^\d([.,]\d+)?E\+\d+$"


def with_buyers(lines: pl.DataFrame) -> pl.DataFrame:
    """Each line names its buyer, so that it is never shown with another's order of the same number."""
    if "email" not in lines or "order_id" not in lines:
        return lines
    lines = lines.with_columns(email=pl.when(pl.col("email").str.contains("@")).then(folded("email")))
    of_order = pl.col("email").drop_nulls().first().over("order_id", "date")
    known = pl.when(pl.col("order_id").is_not_null()).then(pl.coalesce("email", of_order))
    return lines if "customer" in lines else lines.with_columns(customer=known)


def orders_in(lines: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    said = [name for name in ("customer", "status", *COLUMNS) if name in lines and lines[name].count()]
    if "order_id" not in lines or not said:
        return pl.DataFrame()
    bought = pl.col("order_id").is_not_null() & ~pl.col("quantity").str.starts_with("-")
    # An order's lines mostly say the same, so that little is left of a long file.
    rows = lines.lazy().filter(bought).select("order_id", "date", *said).unique(maintain_order=True).collect()
    if "tracking_number" in rows:
        rounded = pl.col("tracking_number").str.contains(_ROUNDED)
        reading.note("Tracking numbers left out, as a spreadsheet has rounded them", len(rows.filter(rounded)))
        rows = rows.with_columns(tracking_number=pl.when(~rounded).then("tracking_number"))
    tracked = "tracking_number" in rows or "tracking_url" in rows
    buyer = [name for name in ("customer", "email") if name in rows]
    orders = rows.group_by("order_id", "date", maintain_order=True).agg(
        *(pl.col(name).max() for name in (*buyer, "number", "shipped_on") if name in rows),
        *(folded(name).drop_nulls().n_unique().alias(f"{name}s") for name in buyer),
        *(pl.col(name).drop_nulls() for name in ("status", "fulfilment") if name in rows),
        *([pl.struct(_or_nothing(rows, name) for name in _PARCEL).alias("parcels")] if tracked else []),
    )
    if buyer:
        shared = pl.any_horizontal(pl.col(f"{name}s") > 1 for name in buyer)
        reading.note("Not for lookup, as two buyers share the number", len(orders.filter(shared)), "order")
        orders = orders.filter(~shared).drop(f"{name}s" for name in buyer)
    if len(orders) > MOST_ORDERS:
        reading.notes.append(f"All count as sales, and the latest {MOST_ORDERS:,} orders can be looked up.")
        orders = orders.sort("date").tail(MOST_ORDERS)
    if tracked:
        orders = orders.with_columns(parcels=pl.Series(map(_parcels, orders["parcels"].to_list()), dtype=pl.String))
    called = (pl.col(name).list.join("\n") if name in orders else pl.lit("") for name in ("status", "fulfilment"))
    orders = orders.with_columns(state=pl.concat_str(*called, separator="\0"))
    states = {each: _state(*each.split("\0")) for each in orders["state"].unique()}
    return orders.with_columns(pl.col("state").replace(states)).drop("status", "fulfilment", strict=False)


def _or_nothing(rows: pl.DataFrame, name: str) -> pl.Expr:
    return pl.col(name) if name in rows else NOTHING.alias(name)


def _state(statuses: str, fulfilments: str) -> State:
    """The status decides whether an order goes ahead, and stands in for a fulfilment that is not given."""
    status, fulfilment = (state_of_lines([*map(state_called, each.split("\n"))]) for each in (statuses, fulfilments))
    return status if not fulfilments or status in ("cancelled", "refunded", "unpaid") else fulfilment


def _parcels(rows: list[dict[str, str | None]]) -> str | None:
    """One cell may list several numbers."""
    return stored_parcels(
        Parcel(row["carrier"], number.removeprefix("'"), row["tracking_url"])
        for row in rows
        for number in re.split(r"\s*[,;|\n]\s*", row["tracking_number"] or "")
    )
