"""What was sold. Planners read it only here, and never past the store's today."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

import numpy as np

from tminus.db import product_history
from tminus.db.database import Tx
from tminus.domain.catalogue import Product
from tminus.domain.demand import HISTORY_DAYS, History, PastEvent, period_of

_Fields = Mapping[str, tuple[str, str]]
"""By name, a field's numpy type and the SQL that packs it."""
_SOLD: _Fields = {
    "units": (">i4", "int4send(quantity)"),
    "price": (">f4", "float4send(coalesce(unit_price::real, 0))"),
    "in_stock": ("?", "boolsend(in_stock IS NOT false)"),
}
_FLAGS: _Fields = {
    name: (">f4", f"float4send(coalesce({name}::int, 'NaN'::real))") for name in ("promoted", "featured")
}
_DAYS_AT_ONCE = 200


def last_day(tx: Tx) -> date | None:
    """The last whole day that the data covers."""
    last = tx.value("SELECT max(last_day) FROM sales_spans WHERE first_day < %s", [tx.today])
    return last and min(last, tx.today - timedelta(1))


def load(tx: Tx, products: Sequence[Product]) -> History:
    """`products` are in ascending order of id, and give the rows."""
    ids = np.array([product.id for product in products], dtype=np.int64)
    history = _empty(tx, products)
    edges, (rows, columns) = history.edges(), history.units.shape
    units, sold, takings = (np.zeros(rows * columns, np.float32) for _ in range(3))
    in_stock = history.in_stock.reshape(-1)
    for start in range(edges[0], edges[-1], _DAYS_AT_ONCE):
        stop = min(start + _DAYS_AT_ONCE, edges[-1])
        lines = _lines(tx, ids, date.fromordinal(start), date.fromordinal(stop), _SOLD)
        column = np.searchsorted(edges, start + np.arange(_DAYS_AT_ONCE), side="right") - 1
        cells = np.searchsorted(ids, lines["product_id"]) * columns + column[lines["day"]]
        quantity, price = lines["units"].astype(np.float32), lines["price"].astype(np.float32)
        priced = np.maximum(quantity, 0) * (price > 0)
        for total, values in ((units, quantity), (sold, priced), (takings, priced * price)):
            np.add.at(total, cells, values)
        in_stock[cells[~lines["in_stock"]]] = False
    units = units.reshape(rows, columns)
    _mark_stock_outs(tx, history, ids, units)
    units[:, ~_covered(tx, edges)] = np.nan
    with np.errstate(invalid="ignore"):
        paid = np.divide(takings, sold, out=takings).reshape(rows, columns)
    history = replace(history, units=units, price=paid if sold.any() else None, events=_past_sales(tx, ids))
    return _with_flags(tx, history, ids)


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
    history = History(
        first.replace(day=1) if period == "month" else first, period, nothing, nothing > 0, None, category
    )
    reached = last if period == "day" else max(days, default=last)
    columns = min(history.column_of(reached) + 1, history.column_of(tx.today)) if days else 0
    shape = (len(products), columns)
    return replace(history, units=np.zeros(shape, np.float32), in_stock=np.ones(shape, np.bool_))


def _lines(tx: Tx, ids: np.ndarray, first: date, stop: date, fields: _Fields, where: str = "true") -> np.ndarray:
    """Those products' lines, each with its `product_id`, its `day` counted from `first`, and the fields."""
    # One packed value rather than a Python object per line, which would take five times as long.
    packed = {"product_id": (">i8", "int8send(product_id)"), "day": (">i4", "int4send(day - %(first)s)"), **fields}
    cursor = tx.conn.execute(
        f"""SELECT string_agg({" || ".join(sql for _, sql in packed.values())}, '')
            FROM order_lines JOIN sku_owners USING (sku_key) WHERE day >= %(first)s AND day < %(stop)s AND ({where})""",
        {"first": first, "stop": stop},
        binary=True,
    )
    lines = np.frombuffer(cursor.fetchall()[0][0] or b"", [(name, kind) for name, (kind, _) in packed.items()])
    return lines[np.isin(lines["product_id"], ids)]


def _with_flags(tx: Tx, history: History, ids: np.ndarray) -> History:
    """A period is promoted, or featured, if any of its lines says so."""
    lines = _lines(tx, ids, history.first_day, history.end, _FLAGS, "promoted IS NOT NULL OR featured IS NOT NULL")
    if not len(lines):
        return history
    columns = np.searchsorted(history.edges(), history.first_day.toordinal() + lines["day"], side="right") - 1
    promoted, featured = (np.full_like(history.units, np.nan) for _ in range(2))
    for table, name in ((promoted, "promoted"), (featured, "featured")):
        np.fmax.at(table, (np.searchsorted(ids, lines["product_id"]), columns), lines[name].astype(np.float32))
    return replace(history, promoted=promoted, featured=featured)


def _covered(tx: Tx, edges: np.ndarray) -> np.ndarray:
    covered = np.zeros(len(edges) - 1, np.bool_)
    for first, last in tx.rows("SELECT first_day, last_day FROM sales_spans"):
        covered |= (edges[1:] > first.toordinal()) & (edges[:-1] <= last.toordinal())
    return covered


def _mark_stock_outs(tx: Tx, history: History, ids: np.ndarray, units: np.ndarray) -> None:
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
