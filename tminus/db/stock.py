"""Changing stock, here and at other locations."""

from collections.abc import Collection, Mapping, Sequence

from tminus.db import product_history
from tminus.db.database import Tx
from tminus.domain.outlook import Arrival
from tminus.domain.receipts import CountLine
from tminus.domain.transfers import Spare


def add(tx: Tx, quantities: Mapping[int, int]) -> None:
    """Stock that is not tracked stays unknown."""
    tx.run(
        """UPDATE products p SET on_hand = on_hand + more.quantity
           FROM unnest(%s::bigint[], %s::integer[]) AS more (id, quantity)
           WHERE p.id = more.id AND on_hand IS NOT NULL""",
        [list(quantities), list(quantities.values())],
    )
    tx.run(
        """INSERT INTO stock_movements AS m (day, product_id, quantity)
           SELECT %s, * FROM unnest(%s::bigint[], %s::integer[])
           ON CONFLICT (product_id, day) DO UPDATE SET quantity = m.quantity + excluded.quantity""",
        [tx.today, list(quantities), list(quantities.values())],
    )
    product_history.record(tx)


def movements(tx: Tx) -> list[Arrival]:
    return tx.all(
        Arrival,
        """SELECT product_id, day, quantity FROM stock_movements JOIN products p ON p.id = product_id
           WHERE day > counted_on ORDER BY day DESC""",
    )


def set_counts(tx: Tx, lines: Sequence[CountLine]) -> None:
    tx.conn.cursor().executemany(
        "UPDATE products SET on_hand = %s, counted_on = %s WHERE id = %s",
        [(line.after, line.counted_after, line.product_id) for line in lines],
    )
    product_history.record(tx)


def spare(tx: Tx, ids: Collection[int]) -> dict[int, list[Spare]]:
    found: dict[int, list[Spare]] = {}
    for product_id, *source in tx.rows(
        """SELECT product_id, location, on_hand - keep FROM other_stock
           WHERE on_hand > keep AND product_id IN (SELECT unnest(%b::bigint[]))""",
        [list(ids)],
    ):
        found.setdefault(product_id, []).append(Spare(*source))
    return found


def locations_with_spare(tx: Tx) -> list[str]:
    return tx.column("SELECT DISTINCT location FROM other_stock WHERE on_hand > keep ORDER BY 1")


def fetch(tx: Tx, location: str, quantities: Mapping[int, int]) -> None:
    tx.run(
        """UPDATE other_stock s SET on_hand = on_hand - moved.quantity
           FROM unnest(%s::bigint[], %s::integer[]) AS moved (id, quantity)
           WHERE product_id = moved.id AND location = %s""",
        [list(quantities), list(quantities.values()), location],
    )
    add(tx, quantities)
