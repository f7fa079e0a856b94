"""Order lines added up by product and period. There may be ten million, so no line becomes a Python object."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import numpy as np
from pydantic_core import from_json

from tminus.db.database import Tx
from tminus.domain.demand import History
from tminus.domain.demand.history import PERIOD_DAYS

_DAYS_AT_ONCE = 35
# Joining each line to its product would take longer than all the rest, so a SKU travels as a 64-bit hash.
_SKU = "hashtextextended(sku_key, 0)"
# Prices are quicker to print than to convert.
_LINES = f"""
    SELECT string_agg(int8send({_SKU}), ''),
           string_agg(int8send((quantity::int8 << 32) + (day - %(first)s) * 2 + (in_stock IS FALSE)::int), ''),
           '[' || string_agg(coalesce(unit_price, 0)::text, ',') || ']'
    FROM order_lines WHERE day >= %(first)s AND day < %(stop)s"""
_FLAGS = f"""
    SELECT string_agg(int8send({_SKU}) || int4send(day - %(first)s) || float4send(coalesce(promoted::int, 'NaN'::real))
                      || float4send(coalesce(featured::int, 'NaN'::real)), '')
    FROM order_lines WHERE day >= %(first)s AND day < %(stop)s AND (promoted IS NOT NULL OR featured IS NOT NULL)"""
_FLAG_FIELDS = [("sku", ">i8"), ("day", ">i4"), ("promoted", ">f4"), ("featured", ">f4")]


class _Owners:
    """Which row each SKU's sales go to."""

    def __init__(self, tx: Tx, ids: np.ndarray) -> None:
        packed = tx.value(f"SELECT string_agg(int8send({_SKU}) || int8send(product_id), '') FROM sku_owners")
        owners = np.frombuffer(packed or b"", ">i8").astype(np.int64).reshape(-1, 2)
        owners = owners[np.isin(owners[:, 1], ids)]
        owners = owners[owners[:, 0].argsort()]
        self._skus = np.append(owners[:, 0], np.iinfo(np.int64).max)
        self._rows = np.append(np.searchsorted(ids, owners[:, 1]), len(ids))
        # Most are found by their last bits, several times as fast as by a search.
        self._bits = 2 ** (len(self._skus).bit_length() + 3) - 1
        self._guess = np.zeros(self._bits + 1, np.int32)
        self._guess[self._skus & self._bits] = np.arange(len(self._skus))

    def rows(self, skus: np.ndarray) -> np.ndarray:
        """The row after the last stands for no product."""
        skus = skus.astype(np.int64)
        place = self._guess[skus & self._bits]
        wrong = np.flatnonzero(self._skus[place] != skus)
        found = np.searchsorted(self._skus, skus[wrong])
        place[wrong] = np.where(self._skus[found] == skus[wrong], found, -1)
        return np.asarray(self._rows[place])


def filled(tx: Tx, history: History, ids: np.ndarray) -> History:
    """`history` gives the periods, and `ids` the rows."""
    owners, edges, shape = _Owners(tx, ids), history.edges(), (len(ids) + 1, history.periods)
    column_of = np.repeat(np.arange(history.periods), np.diff(edges))
    units, price, in_stock = np.empty(shape, np.float32), np.empty(shape, np.float32), np.ones(shape, np.bool_)
    most = round(_DAYS_AT_ONCE / PERIOD_DAYS[history.period])
    spans = [(first, min(first + most, history.periods)) for first in range(0, history.periods, most)]
    # Postgres packs the next days while these are added up.
    with ThreadPoolExecutor(1) as ahead:
        packs = ahead.map(lambda span: _ask(tx, _LINES, edges[span[0]], edges[span[1]]), spans)
        for (first, stop), (skus, figures, prices) in zip(spans, packs, strict=True):
            quantity, day = np.frombuffer(figures, ">i4").reshape(-1, 2).T.astype(np.int32, order="C")
            rows, columns = owners.rows(np.frombuffer(skus, ">i8")), column_of[edges[first] - edges[0] :][day >> 1]
            paid = np.fromiter(from_json(prices or "[]"), np.float64)
            priced, cells = np.maximum(quantity, 0) * (paid > 0), (columns - first) * shape[0] + rows
            net, sold, takings = (
                np.bincount(cells, values, (stop - first) * shape[0]).astype(np.float32).reshape(-1, shape[0]).T
                for values in (quantity, priced, priced * paid)
            )
            with np.errstate(invalid="ignore"):
                units[:, first:stop], price[:, first:stop] = net, takings / sold
            in_stock[rows[day & 1 > 0], columns[day & 1 > 0]] = False
    priceless = np.isnan(price[:-1]).all()
    history = replace(history, units=units[:-1], in_stock=in_stock[:-1], price=None if priceless else price[:-1])

    lines = np.frombuffer(_ask(tx, _FLAGS, edges[0], edges[-1])[0], _FLAG_FIELDS)
    if not len(lines):
        return history
    # A period is promoted, or featured, if any of its lines says so.
    promoted, featured = (np.full(shape, np.nan, np.float32) for _ in range(2))
    for table, name in ((promoted, "promoted"), (featured, "featured")):
        np.fmax.at(table, (owners.rows(lines["sku"]), column_of[lines["day"]]), lines[name].astype(np.float32))
    return replace(history, promoted=promoted[:-1], featured=featured[:-1])


def _ask(tx: Tx, sql: str, first: int, stop: int) -> list[bytes]:
    days = {"first": date.fromordinal(first), "stop": date.fromordinal(stop)}
    return [value or b"" for value in tx.conn.execute(sql, days, binary=True, prepare=False).fetchall()[0]]
