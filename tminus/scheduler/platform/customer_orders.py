"""Keeping who bought each of the platform's orders, and how far it has come."""

import json
from collections.abc import Iterable

import polars as pl

from tminus.connectors.platforms.platform import Order
from tminus.db.customer_order_imports import save_orders
from tminus.db.database import Tx
from tminus.domain.customer_orders import parcel

_COLUMNS = dict.fromkeys(("order_id", "date", "customer", "state", "parcels"), pl.String)


def keep_orders(tx: Tx, orders: Iterable[Order]) -> None:
    rows = [
        (
            order.number,
            str(tx.store.day_of(order.placed_at)),
            order.email,
            "void" if order.void else order.fulfilment,
            _parcels(order),
        )
        for order in orders
    ]
    save_orders(tx, pl.DataFrame(rows, _COLUMNS, orient="row"), from_file=False)


def _parcels(order: Order) -> str:
    found = (parcel(each.carrier, each.number, each.url) for each in order.tracking)
    return json.dumps([[each.carrier, each.number, each.url] for each in found if each])
