"""Which rows of a table count, and which are one row said twice."""

import polars as pl

from tminus.connectors.files.layouts import Kind
from tminus.domain import words
from tminus.domain.refusal import Refusal


def keep(kind: Kind, frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The rows to write, and a note on each sort that was left out."""
    if kind == "sales":
        return _sales(frame)
    if kind == "customers":
        return _customers(frame)
    if kind == "stock":
        for row in (
            frame.filter(~pl.struct("sku_key", "location_key").is_first_distinct()).head(1).iter_rows(named=True)
        ):
            raise Refusal(f"row {row['row']} counts {row['sku']} at {row['location']} a second time. Keep one.")
        return frame, []
    return _distinct(frame, "sku" if kind == "products" else "supplier")


def _sales(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    if "unit_price" not in frame:
        return frame, []
    price, quantity = pl.col("unit_price"), pl.col("quantity")
    free = ~price.str.contains("[1-9]") & (quantity != "0")
    adjustment = price.str.starts_with("-") & ~quantity.str.starts_with("-")
    kept = frame.filter(~(free | adjustment).fill_null(False)).with_columns(price.str.strip_prefix("-"))
    left_out = len(frame) - len(kept)
    note = f"Left out as give-aways, write-offs or adjustments (a price of 0 or less): {words.count(left_out, 'row')}."
    return kept, [note] if left_out else []


def _customers(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    addressed = frame.drop_nulls("email")
    merged = addressed.group_by("email", maintain_order=True).agg(
        # "false" sorts before "true", so where two rows disagree the opt-out wins.
        pl.col(name).min() if name == "accepts_marketing" else pl.col(name).drop_nulls().last()
        for name in frame.columns
        if name != "email"
    )
    counts = {
        "Left out for having no email address": len(frame) - len(addressed),
        "Merged with another row for the same address": len(addressed) - len(merged),
    }
    return merged, [f"{text}: {words.count(number, 'row')}." for text, number in counts.items() if number]


def _distinct(frame: pl.DataFrame, name: str) -> tuple[pl.DataFrame, list[str]]:
    distinct = frame.unique(pl.exclude("row", name), keep="first", maintain_order=True)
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
    repeats = len(frame) - len(distinct)
    return distinct, [f"Left out as exact repeats: {words.count(repeats, 'row')}."] if repeats else []
