"""What the model has been used for each day, which is what the daily caps are held against."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from tminus.db.database import Tx

Purpose = Literal["assistant", "storefront"]


@dataclass(frozen=True)
class Used:
    tokens: int = 0
    cost: Decimal = Decimal(0)
    """In US dollars, for the calls whose price is known."""


def on_day(tx: Tx, purpose: Purpose, at: datetime) -> Used:
    """`at` is on the wall clock, in a rehearsal too."""
    sql = "SELECT tokens, cost FROM model_usage WHERE day = %s AND purpose = %s"
    return tx.first(Used, sql, [tx.store.day_of(at), purpose]) or Used()


def add(tx: Tx, purpose: Purpose, at: datetime, tokens: int, cost: Decimal | None) -> None:
    tx.run(
        """INSERT INTO model_usage AS u (day, purpose, tokens, cost) VALUES (%s, %s, %s, %s)
           ON CONFLICT (store_id, day, purpose) DO UPDATE
           SET (tokens, cost) = (u.tokens + excluded.tokens, u.cost + excluded.cost)""",
        [tx.store.day_of(at), purpose, tokens, cost or 0],
    )
