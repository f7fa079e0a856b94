"""Keeping erased customers out when a file or a platform offers them again."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tminus.db.database import Tx

if TYPE_CHECKING:
    import polars as pl


def _fingerprint(key: str) -> bytes:
    return hashlib.sha256(key.strip().lower().encode()).digest()


def remember(tx: Tx, keys: Iterable[str], customer_id: int | None) -> None:
    sql = "INSERT INTO erased (fingerprint, customer_id) SELECT unnest(%s::bytea[]), %s ON CONFLICT DO NOTHING"
    tx.run(sql, [[*map(_fingerprint, keys)], customer_id])


def has(tx: Tx, key: str) -> bool:
    return bool(tx.value("SELECT true FROM erased WHERE fingerprint = %s", [_fingerprint(key)]))


def _theirs(tx: Tx, frame: pl.DataFrame, *columns: str) -> pl.Expr:
    import polars as pl

    gone, found = set(tx.column("SELECT fingerprint FROM erased")), pl.lit(False)
    for name in (name for name in columns if gone and name in frame):
        keys = [key for key in frame[name].unique().drop_nulls() if _fingerprint(key) in gone]
        if keys:
            found |= pl.col(name).is_in(keys).fill_null(False)
    return found


def without_them(tx: Tx, frame: pl.DataFrame) -> pl.DataFrame:
    return frame.filter(~_theirs(tx, frame, "email", "customer"))


def unnamed(tx: Tx, frame: pl.DataFrame) -> pl.DataFrame:
    """Their sales still count, as nobody's."""
    import polars as pl

    if "customer" not in frame:
        return frame
    return frame.with_columns(customer=pl.when(~_theirs(tx, frame, "email", "customer")).then("customer"))
