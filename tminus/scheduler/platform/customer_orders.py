"""Keeping who bought each of the platform's orders, and how far it has come."""

from collections.abc import Iterable

import polars as pl

from tminus.connectors.platforms.platform import Order
from tminus.db.customer_order_imports import save_orders
from tminus.db.database import Tx
from tminus.domain.customer_orders import stored_parcels

_COLUMNS = dict.fromkeys(("order_id", "date", "customer", "state", "parcels"), pl.String)


def keep_orders(tx: Tx, orders: Iterable[Order]) -> None:
    rows = [
        (
            order.number,
            str(tx.store.day_of(order.placed_at)),
            order.email,
            "void" if order.void else order.fulfilment,
            stored_parcels(order.parcels),
        )
        for order in orders
    ]
    save_orders(tx, pl.DataFrame(rows, _COLUMNS, orient="row"), from_file=False)
