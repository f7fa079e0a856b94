"""Imported rows go through the temporary table `incoming`, since `COPY` refuses row-level security."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import polars as pl

from tminus.db.database import Tx
from tminus.domain import words

_TYPES = {
    **dict.fromkeys(("price", "compare_at_price", "cost", "unit_price", "min_order_value"), "numeric"),
    **dict.fromkeys(("supplier_cost", "exchange_rate", "freight", "free_freight_over"), "numeric"),
    **dict.fromkeys(("row", "on_hand", "pack_size", "min_order_qty", "quantity", "lead_time_days", "keep"), "integer"),
    **dict.fromkeys(("in_stock", "promoted", "featured", "accepts_marketing", "resaved"), "boolean"),
    **dict.fromkeys(("date", "expected_on"), "date"),
    **dict.fromkeys(("platform_keys", "elsewhere"), "jsonb"),
    "unit_cost": "numeric",
    "received": "integer",
}


@dataclass(frozen=True)
class Written:
    added: int
    updated: int
    notes: list[str] = field(default_factory=list)


def stage(tx: Tx, frame: pl.DataFrame, *also: str) -> None:
    """Columns named in `also` are there, empty, if the frame lacks them."""
    frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in also if name not in frame)
    columns = ", ".join(f'"{name}" {_TYPES.get(name, "text")}' for name in frame.columns)
    tx.run(f"DROP TABLE IF EXISTS pg_temp.incoming; CREATE TEMP TABLE incoming ({columns}) ON COMMIT DROP")
    with tx.conn.cursor().copy("COPY incoming FROM STDIN (FORMAT csv)") as copy:
        for part in frame.iter_slices(50_000):
            copy.write(part.write_csv(include_header=False))


@contextmanager
def in_bulk(tx: Tx) -> Iterator[None]:
    """Joins by hashing. Postgres has no statistics on products just added, and would try each against every row."""
    tx.run("SET LOCAL enable_nestloop = off")
    yield
    tx.run("RESET enable_nestloop")


def add_suppliers(tx: Tx) -> int:
    return tx.run(
        """INSERT INTO suppliers (name, name_key)
           SELECT min(supplier), supplier_key FROM incoming WHERE supplier IS NOT NULL GROUP BY 2 ORDER BY 2
           ON CONFLICT DO NOTHING"""
    )


def not_stocked(codes: list[str]) -> list[str]:
    note = f"Left out, since no product has the code: {words.count(len(codes), 'row')} ({words.some(sorted(codes))})."
    return [note] if codes else []
