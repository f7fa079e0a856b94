"""From platforms' order exports to sales lines, at the prices that were paid."""

import polars as pl

from tminus.connectors.files import deliveries
from tminus.connectors.files.product_exports import SQUARE_TITLE
from tminus.connectors.files.shaping import NOTHING, Reading, folded, inherited, number
from tminus.domain.refusal import Refusal


def shopify(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    frame = _whole_orders(frame, "discount", "subtotal", "cancelled_at")
    fee = pl.col("sku").is_null() & (pl.col("ships") == "false").fill_null(False)
    own_discount = number("line_discount").fill_null(0)
    frame = frame.with_columns(net=number("listed") * number("quantity") - own_discount, off=own_discount)
    # The order's discount includes its lines' own, and any on shipping, which the subtotal does not show.
    shared = pl.min_horizontal(
        number("discount").fill_null(0) - pl.col("off").sum().over("order_id"),
        pl.col("net").sum().over("order_id") - number("subtotal"),
    )
    frame = frame.with_columns(shared=pl.max_horizontal(shared, 0))
    frame = frame.with_columns(goods=pl.col("net").filter(~fee).sum().over("order_id"))
    share = pl.col("shared") * pl.col("net") / _unless_zero(pl.col("goods"))
    frame = frame.with_columns(
        paid=pl.when(pl.col("net").is_not_null()).then(pl.max_horizontal(pl.col("net") - share.fill_null(0), 0)),
        status=pl.when(pl.col("cancelled_at").is_not_null()).then(pl.lit("cancelled")).otherwise("status"),
    )
    return _lines(reading.leave_out(frame, fee, "as fees (no SKU, and nothing to ship)"), reading)


def woocommerce(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    frame = reading.leave_out(_whole_orders(frame), pl.col("quantity").is_null(), "for having no product")
    unpaid = folded("status").str.contains("pending|draft")
    return _lines(frame.with_columns(status=pl.when(unpaid).then(pl.lit("unpaid")).otherwise("status")), reading)


def woocommerce_by_order(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """A row is an order, with a set of columns for each of its lines."""
    lines = (
        frame.select(
            *("row", "order_id", "date", "status", "customer", "currency"),
            *(name for name in deliveries.COLUMNS if name in frame),
            **{
                name: pl.col(f"{name}:{place}") if f"{name}:{place}" in frame else NOTHING
                for name in ("quantity", "sku", "item", "paid")
            },
        ).drop_nulls("quantity")
        for place in (name.partition(":")[2] for name in frame.columns if name.startswith("quantity:"))
    )
    return woocommerce(pl.concat(lines).sort("row", maintain_order=True), reading)


def square(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """A refund is a line of its own with a negative quantity, which takes the sale back."""
    keyed_in = pl.col("sku").is_null() & (folded("item") == "custom amount")
    return _lines(reading.leave_out(frame, keyed_in, "as custom amounts").with_columns(item=SQUARE_TITLE), reading)


def _whole_orders(frame: pl.DataFrame, *more: str) -> pl.DataFrame:
    frame = frame.with_columns(
        inherited(name, "order_id") for name in ("date", "status", "customer", "currency", *more)
    )
    for row in frame.filter(pl.col("date").is_null())["row"].head(1):
        raise Refusal(f"row {row}: its order has no date.")
    return frame


def _unless_zero(value: pl.Expr) -> pl.Expr:
    return pl.when(value != 0).then(value)


def _lines(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """A line without a SKU goes by `#` and its variant's id, or else by `?` and its name."""
    quantity = number("quantity")
    price = pl.col("unit_price")
    if "paid" in frame:
        price = (number("paid") / _unless_zero(quantity)).round(4).cast(pl.String).str.replace(r"(\.\d\d+?)0+$", "$1")
    if "currency" in frame:
        foreign = pl.col("currency") != reading.store.currency_code
        reading.note(f"Counted without a price, which is not in {reading.store.currency_code}", _count(frame, foreign))
        price = pl.when(foreign).then(NOTHING).otherwise(price)
    by_id = "#" + pl.col("id") if "id" in frame else NOTHING
    frame = frame.with_columns(sku=pl.coalesce("sku", by_id, "?" + pl.col("item")))
    frame = reading.leave_out(frame, pl.col("sku").is_null(), "for having neither a SKU nor a name")
    reading.note("Rounded to whole units", _count(frame, quantity != quantity.round(0)))
    size = quantity.abs()
    units = pl.max_horizontal(size.round(0), pl.min_horizontal(size.ceil(), 1)).cast(pl.Int64)
    return frame.select(
        "row",
        "date",
        "sku",
        pl.col("sku").str.to_uppercase().alias("sku_key"),
        pl.when(quantity < 0).then(-units).otherwise(units).cast(pl.String).alias("quantity"),
        price.alias("unit_price"),
        *(name for name in ("order_id", "customer", "status", "listed", *deliveries.COLUMNS) if name in frame),
    )


def _count(frame: pl.DataFrame, rows: pl.Expr) -> int:
    return int(frame.select(rows.sum()).item())
