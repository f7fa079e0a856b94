"""What was sold. Planners read it only here, and never past the store's today."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from decimal import Decimal

import numpy as np

from tminus.db.database import Tx
from tminus.domain.forecast import History

_PACKED = np.dtype([("product_id", ">i8"), ("column", ">i4"), ("units", ">i4"), ("in_stock", "?")])


def covered(tx: Tx) -> tuple[date, date] | None:
    """The first and last whole day that the data covers."""
    first, last = tx.rows("SELECT min(day), max(day) FROM order_lines")[0]
    return None if first is None or first >= tx.today else (first, min(last, tx.today - timedelta(1)))


def load(tx: Tx, product_ids: Sequence[int], most_days: int) -> History:
    """`product_ids` are in ascending order, and give the rows."""
    first, last = covered(tx) or (tx.today, tx.today - timedelta(1))
    first = max(first, last - timedelta(most_days - 1))
    shape = (len(product_ids), (last - first).days + 1)
    # One packed value rather than a Python object per line, which would take five times as long.
    cursor = tx.conn.execute(
        """SELECT string_agg(
                      int8send(product_id) || int4send(day - %(first)s) || int4send(quantity)
                      || boolsend(in_stock IS NOT false), '')
           FROM order_lines JOIN sku_owners USING (sku_key) WHERE day BETWEEN %(first)s AND %(last)s""",
        {"first": first, "last": last},
        binary=True,
    )
    lines = np.frombuffer(cursor.fetchall()[0][0] or b"", _PACKED)
    lines = lines[np.isin(lines["product_id"], product_ids)]
    cells = np.searchsorted(product_ids, lines["product_id"]) * shape[1] + lines["column"]
    units = np.bincount(cells, lines["units"], shape[0] * shape[1]).astype(np.float32)
    in_stock = np.ones(len(units), dtype=np.bool_)
    in_stock[cells[~lines["in_stock"]]] = False
    return History(first, units.reshape(shape), in_stock.reshape(shape))


def sold(tx: Tx, product_ids: Collection[int], first: date, last: date) -> dict[int, tuple[int, Decimal | None]]:
    """Units and takings per product."""
    rows = tx.rows(
        """SELECT product_id, sum(quantity), sum(quantity * unit_price)
           FROM order_lines JOIN sku_owners USING (sku_key)
           WHERE day BETWEEN %s AND %s AND day < %s GROUP BY 1""",
        [first, last, tx.today],
    )
    return {product_id: (units, takings) for product_id, units, takings in rows if product_id in product_ids}
