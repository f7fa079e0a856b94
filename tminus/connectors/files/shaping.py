"""What the steps from a file's columns to T-Minus's own have in common. Every value is text, as Postgres reads it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from tminus.domain import words
from tminus.domain.store import Store

NOTHING = pl.lit(None, pl.String)


@dataclass(frozen=True)
class Reading:
    name: str
    store: Store
    today: date
    given: Collection[str]
    """The columns that the file has. A shape gets the rest of its layout's too, empty."""
    notes: list[str] = field(default_factory=list)

    def note(self, text: str, number: int, noun: str = "row") -> None:
        if number:
            self.notes.append(f"{text}: {words.count(number, noun)}.")

    def leave_out(self, frame: pl.DataFrame, rows: pl.Expr, why: str) -> pl.DataFrame:
        left_out = frame.select(rows.fill_null(False)).to_series()
        self.note(f"Left out {why}", int(left_out.sum()))
        return frame.filter(~left_out) if left_out.any() else frame


Shape = Callable[[pl.DataFrame, Reading], pl.DataFrame]


def number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Decimal(38, 6))


def folded(name: str) -> pl.Expr:
    return pl.col(name).str.to_lowercase()


def inherited(name: str, group: str) -> pl.Expr:
    """Platforms give what a product's or an order's rows share only once."""
    return pl.col(name).fill_null(pl.col(name).drop_nulls().first().over(group))


def joined(*parts: pl.Expr | str, by: str) -> pl.Expr:
    return pl.concat_str(*parts, separator=by, ignore_nulls=True).replace("", None)


def as_json(*fields: pl.Expr | str, **named: pl.Expr) -> pl.Expr:
    return pl.struct(*fields, *(value.alias(name) for name, value in named.items())).struct.json_encode()
