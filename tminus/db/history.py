"""What was sold. Planners read it only here, and never past the store's today."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

import numpy as np

from tminus.db import product_history, sales_tables
from tminus.db.database import Tx
from tminus.domain.catalogue import Product
from tminus.domain.demand import HISTORY_DAYS, History, PastEvent, period_of


def last_day(tx: Tx) -> date | None:
    """The last whole day that the data covers."""
    last = tx.value("SELECT max(last_day) FROM sales_spans WHERE first_day < %s", [tx.today])
    return last and min(last, tx.today - timedelta(1))


def load(tx: Tx, products: Sequence[Product]) -> History:
    """`products` are in ascending order of id, and give the rows."""
    ids = np.array([product.id for product in products], dtype=np.int64)
    history = sales_tables.filled(tx, _empty(tx, products), ids)
    _mark_stock_outs(tx, history, ids)
    history.units[:, ~_covered(tx, history.edges())] = np.nan
    return replace(history, events=_past_sales(tx, ids))


def is_daily(tx: Tx) -> bool:
    return period_of(_days_with_sales(tx)) == "day"


def _days_with_sales(tx: Tx) -> list[date]:
    last = last_day(tx) or tx.today - timedelta(1)
    return tx.column(
        """SELECT day::date FROM generate_series(%s::date, %s::date, '1 day') day
           WHERE (SELECT true FROM order_lines l WHERE l.day = day.day::date LIMIT 1)""",
        [last - timedelta(HISTORY_DAYS), last],
    )


def _empty(tx: Tx, products: Sequence[Product]) -> History:
    """With a column for each whole day, week or month that has passed."""
    last, days = last_day(tx) or tx.today, _days_with_sales(tx)
    period, first = period_of(days), days[0] if days else tx.today
    if period == "week":
        first -= timedelta((first - days[len(days) // 2]).days % 7)
    tags = {
        tag: number for number, tag in enumerate(dict.fromkeys(product.tags[0] for product in products if product.tags))
    }
    category = np.array([tags[product.tags[0]] if product.tags else -1 for product in products], dtype=np.int64)
    nothing = np.zeros((len(products), 0), np.float32)
    added = [np.nan if each.status in ("draft", "archived") else each.added_on.toordinal() for each in products]
    first = first.replace(day=1) if period == "month" else first
    history = History(first, period, nothing, nothing > 0, None, category, added=np.array(added, np.float64))
    reached = last if period == "day" else max(days, default=last)
    columns = min(history.column_of(reached) + 1, history.column_of(tx.today)) if days else 0
    shape = (len(products), columns)
    return replace(history, units=np.zeros(shape, np.float32), in_stock=np.zeros(shape, np.bool_))


def _covered(tx: Tx, edges: np.ndarray) -> np.ndarray:
    covered = np.zeros(len(edges) - 1, np.bool_)
    for first, last in tx.rows("SELECT first_day, last_day FROM sales_spans"):
        covered |= (edges[1:] > first.toordinal()) & (edges[:-1] <= last.toordinal())
    return covered


def _mark_stock_outs(tx: Tx, history: History, ids: np.ndarray) -> None:
    units = history.units
    for product_id, first, back in product_history.stock_outs(tx):
        row = int(np.searchsorted(ids, product_id))
        start, stop = (max(history.column_of(day), 0) for day in (first, back))
        # A product that went on selling was not out of stock: its count was wrong.
        if row < len(ids) and not (units[row, start + 1 : stop] > 0).any():
            history.in_stock[row, start:stop] &= units[row, start:stop] > 0


def _past_sales(tx: Tx, ids: np.ndarray) -> list[PastEvent]:
    """None in a rehearsal, whose imported sales never saw our prices."""
    rows = tx.rows(
        """SELECT starts_at, ends_at, round((1 - after / before) * 20) / 20, array_agg(product_id)
           FROM sales JOIN sale_prices ON sale_id = id
           WHERE status IN ('running', 'ended') AND state = 'on' AND NOT %s GROUP BY id, 3""",
        [tx.store.rehearsal],
    )
    return [
        PastEvent(
            tx.store.day_of(starts), tx.store.day_of(ends - timedelta(seconds=1)), float(off), np.isin(ids, products)
        )
        for starts, ends, off, products in rows
    ]


def sold(tx: Tx, product_ids: Collection[int], first: date, last: date) -> dict[int, tuple[int, Decimal | None]]:
    """Units and takings per product."""
    rows = tx.rows(
        """SELECT product_id, sum(quantity), sum(quantity * unit_price)
           FROM order_lines JOIN sku_owners USING (sku_key)
           WHERE day BETWEEN %s AND %s AND day < %s GROUP BY 1""",
        [first, last, tx.today],
    )
    return {product_id: (units, takings) for product_id, units, takings in rows if product_id in product_ids}
