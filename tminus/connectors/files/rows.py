"""Which rows of a table count, and which are one row said twice."""

from typing import get_args

import polars as pl

from tminus.connectors.files.layouts import Kind, ShopKind
from tminus.connectors.files.shaping import NOTHING, Reading, folded, inherited
from tminus.domain.refusal import Refusal

_VOID_STATUS = r"^(wc-)?(cancell?ed|(fully.)?refunded|void(ed)?|failed|expired|unpaid|trash)$"
# A negative line is a return, which takes its sale back by being counted.
_VOID = folded("status").str.contains(_VOID_STATUS) & ~pl.col("quantity").str.starts_with("-")


def keep(kind: Kind, frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """The rows to write. The reading gets a note on each sort that was left out."""
    if kind in get_args(ShopKind):
        return frame
    if kind == "sales":
        return _sales(frame, reading)
    if kind == "customers":
        return _customers(frame, reading)
    if kind == "suppliers":
        return _distinct(frame, "supplier", reading)
    if kind == "supplier-prices":
        return _supplier_prices(frame, reading)
    if kind == "purchase-orders":
        return _purchase_orders(frame, reading)
    if "location" not in frame:
        return _distinct(_identified(frame), "sku", reading)
    for row in frame.filter(~pl.struct("sku_key", "location_key").is_first_distinct()).head(1).iter_rows(named=True):
        raise Refusal(f"row {row['row']} counts {row['sku']} at {row['location']} a second time. Keep one.")
    return frame


def void_orders(frame: pl.DataFrame) -> pl.Series:
    """The orders of which the file shows a line as cancelled or refunded."""
    if "status" not in frame or "order_id" not in frame:
        return pl.Series(dtype=pl.String)
    return frame.filter(_VOID)["order_id"].drop_nulls().unique()


def _sales(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    if "status" in frame:
        frame = reading.leave_out(frame, _VOID, "as cancelled, fully refunded or never paid").drop("status")
    if "unit_price" not in frame:
        return frame
    price, quantity = pl.col("unit_price"), pl.col("quantity")
    # An order that a discount made free was still wanted at its listed price.
    free = ~pl.col("listed" if "listed" in frame else "unit_price").str.contains("[1-9]") & (quantity != "0")
    adjustment = price.str.starts_with("-") & ~quantity.str.starts_with("-")
    kept = reading.leave_out(
        frame, free | adjustment, "as give-aways, write-offs or adjustments (a price of 0 or less)"
    )
    return kept.with_columns(price.str.strip_prefix("-")).drop("listed", strict=False)


def _customers(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    addressed = reading.leave_out(frame, pl.col("email").is_null(), "for having no email address")
    merged = addressed.group_by("email", maintain_order=True).agg(
        # "false" sorts before "true", so where two rows disagree the opt-out wins.
        pl.col(name).min() if name == "accepts_marketing" else pl.col(name).drop_nulls().last()
        for name in frame.columns
        if name != "email"
    )
    reading.note("Merged with another row for the same address", len(addressed) - len(merged))
    said = merged["accepts_marketing"].to_list() if "accepts_marketing" in merged else []
    yes, no = said.count("true"), said.count("false")
    reading.notes.append(f"In this file {yes:,} consent, {no:,} refuse and {len(merged) - yes - no:,} have not said.")
    return merged


def _identified(frame: pl.DataFrame) -> pl.DataFrame:
    """A variant without a SKU goes by its id."""
    by_id = "#" + pl.col("id").str.to_uppercase() if "id" in frame else NOTHING
    frame = frame.with_columns(pl.col("sku").fill_null(""), pl.col("sku_key").fill_null(by_id))
    for row in frame.filter(pl.col("sku_key").is_null())["row"].head(1):
        raise Refusal(f'row {row}, column "sku": the cell is empty, and every row needs one, or an id.')
    return frame


def _supplier_prices(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    code = pl.coalesce(name for name in ("sku", "supplier_sku") if name in frame)
    frame = frame.with_columns(code=code, code_key=code.str.to_uppercase())
    frame = reading.leave_out(frame, pl.col("code").is_null(), "as headings, having no code")
    return _distinct(frame, "code", reading)


def _purchase_orders(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    shared = [name for name in ("supplier", "supplier_key", "expected_on", "status") if name in frame]
    frame = frame.with_columns(inherited(name, "number") for name in shared)
    frame = reading.leave_out(frame, pl.col("quantity") == "0", "for ordering nothing")
    if "status" not in frame:
        return frame
    status = folded("status")
    return frame.with_columns(
        status=pl.when(status.str.contains("part|not |un(received|fulfilled)|incomplete|to be|await"))
        .then(pl.lit("open"))
        .when(status.str.contains("cancel|void|draft|reject|delete"))
        .then(pl.lit("cancelled"))
        .when(status.str.contains("received|closed|complete|delivered|fulfilled|done"))
        .then(pl.lit("closed"))
        .otherwise(pl.lit("open"))
    )


def _distinct(frame: pl.DataFrame, name: str, reading: Reading) -> pl.DataFrame:
    distinct = frame.unique(pl.exclude("row", name, "platform_keys"), keep="first", maintain_order=True)
    key = pl.col(f"{name}_key")
    clash = key.is_duplicated()
    if "id" in frame:
        has_id = pl.col("id").is_not_null()
        clash = (clash & ~has_id.all().over(key)) | (has_id & pl.col("id").is_duplicated())
    clashing = distinct.filter(clash)
    if len(clashing):
        first = clashing.row(0, named=True)
        same_id = clashing.filter(pl.col("id") == first["id"]) if first.get("id") else clashing.clear()
        what, twins = ("id", same_id) if len(same_id) > 1 else (name, clashing.filter(key == first[f"{name}_key"]))
        fix = " If they are different variants, give each its own value in a column called id." if what == "sku" else ""
        rows = " and ".join(map(str, twins["row"].head(2)))
        raise Refusal(f'rows {rows} have the same {what}, "{first[what]}", but differ otherwise. Keep one.{fix}')
    reading.note("Left out as exact repeats", len(frame) - len(distinct))
    return distinct
