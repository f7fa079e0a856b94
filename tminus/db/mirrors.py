"""A product's mirror is what the platform was last known to show. Where the product differs, a write is owed.

It is the same for a platform that is reached by its API and one that is reached by files.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from tminus.db.database import Tx
from tminus.db.orders import OPEN
from tminus.domain.reconcile import Label

_PRICE_DIFFERS = "(p.price, p.compare_at_price) IS DISTINCT FROM (m.price, m.compare_at)"
_BOTH = "mirrors m JOIN products p ON p.id = m.product_id AND NOT m.gone"
# A file can be any age, and a start file can be uploaded at any time after its approval.
_FROM_A_SALE = """(%(by_file)s AND EXISTS (
    SELECT FROM sale_prices l JOIN sales s ON s.id = l.sale_id
    WHERE l.product_id = p.id AND l.state <> 'own_price' AND s.ends_at > %(now)s::timestamptz - interval '30 days'
      AND (seen.price = l.after OR (seen.price = l.before AND s.status = 'running'))))"""


@dataclass(frozen=True)
class OwedPrice:
    product_id: int
    variant_id: str
    sku: str
    there: Label
    due: Label
    is_sale_price: bool


@dataclass(frozen=True)
class OwedStock:
    product_id: int
    variant_id: str
    sku: str
    there: int
    due: int
    maybe_sent: bool


def owed_prices(tx: Tx) -> list[OwedPrice]:
    """Those that differ, and those that a write may have changed without our hearing back."""
    rows = tx.rows(
        f"""SELECT p.id, variant_id, sku, m.price, m.compare_at, p.price, p.compare_at_price,
                   EXISTS (SELECT FROM markdowns WHERE product_id = p.id)
            FROM {_BOTH} WHERE {_PRICE_DIFFERS} OR sent_prices <> '{{}}' ORDER BY p.id"""
    )
    return [OwedPrice(row[0], row[1], row[2], Label(*row[3:5]), Label(*row[5:7]), row[7]) for row in rows]


def owed_stock(tx: Tx) -> list[OwedStock]:
    """Writes that were never answered come first, alone and unchanged, so that the platform knows them again."""
    sql = f"""SELECT p.id, variant_id, sku, m.on_hand, coalesce(sent_on_hand, p.on_hand), stock_sent FROM {_BOTH}
              WHERE coalesce(sent_on_hand, p.on_hand) <> m.on_hand ORDER BY 1"""
    owed = [OwedStock(*row) for row in tx.rows(sql)]
    return [each for each in owed if each.maybe_sent] or owed


def owes_prices(tx: Tx, event_id: str) -> bool:
    """Whether any of this event's sale prices has yet to reach the platform."""
    sql = f"""SELECT true FROM {_BOTH} JOIN sale_prices l ON l.product_id = p.id JOIN sales s ON s.id = sale_id
              WHERE event_id = %s AND s.status = 'running' AND l.state = 'on'
                AND p.price IS DISTINCT FROM m.price LIMIT 1"""
    return bool(tx.value(sql, [event_id]))


def prices_on_their_way(tx: Tx, prices: Collection[OwedPrice]) -> None:
    tx.run(
        """UPDATE mirrors SET sent_prices = array_remove(sent_prices, sent.price) || sent.price,
                              sent_compare_ats = array_remove(sent_compare_ats, sent.compare_at) || sent.compare_at
           FROM unnest(%s::bigint[], %s::numeric[], %s::numeric[]) AS sent (id, price, compare_at)
           WHERE product_id = sent.id""",
        [
            [each.product_id for each in prices],
            [each.due.price for each in prices],
            [each.due.compare_at for each in prices],
        ],
    )


def stock_on_its_way(tx: Tx, product_ids: Collection[int]) -> None:
    tx.run(
        """UPDATE mirrors SET stock_sent = true, sent_on_hand = coalesce(sent_on_hand, p.on_hand)
           FROM products p WHERE p.id = product_id AND p.id = ANY(%s::bigint[])""",
        [list(product_ids)],
    )


def absorb_prices(
    tx: Tx, theirs: Mapping[int, Label], settled: bool, has_compare_at: bool = True, by_file: bool = False
) -> list[int]:
    """Takes in what the platform shows. Returns the products whose price the merchant changed there, which wins.

    `settled` says that nothing which we sent can still arrive.
    """
    given = {
        "ids": list(theirs),
        "prices": [label.price for label in theirs.values()],
        "compare_ats": [label.compare_at for label in theirs.values()],
        "settled": settled,
        "both": has_compare_at,
        "by_file": by_file,
        "now": tx.now,
    }
    seen = (
        "unnest(%(ids)s::bigint[], %(prices)s::numeric[], %(compare_ats)s::numeric[]) AS seen (id, price, compare_at)"
    )
    own_price = f"array_position(sent_prices || m.price || p.price, seen.price) IS NULL AND NOT {_FROM_A_SALE}"
    own_compare_at = f"""%(both)s AND array_position(sent_compare_ats || m.compare_at, seen.compare_at) IS NULL
                         AND NOT {_FROM_A_SALE}"""
    changed = tx.column(f"SELECT p.id FROM {seen} JOIN ({_BOTH}) ON p.id = seen.id WHERE {own_price}", given)
    tx.run(
        f"""UPDATE products p SET price = CASE WHEN {own_price} THEN seen.price ELSE p.price END,
                compare_at_price = CASE WHEN {own_compare_at} THEN seen.compare_at ELSE p.compare_at_price END
            FROM {seen} JOIN mirrors m ON m.product_id = seen.id
            WHERE p.id = seen.id AND ({own_price} OR {own_compare_at})""",
        given,
    )
    tx.run(
        f"""UPDATE mirrors m
            SET price = seen.price, compare_at = CASE WHEN %(both)s THEN seen.compare_at ELSE p.compare_at_price END,
                sent_prices = CASE WHEN %(settled)s THEN '{{}}' ELSE sent_prices END,
                sent_compare_ats = CASE WHEN %(settled)s THEN '{{}}' ELSE sent_compare_ats END
            FROM {seen} JOIN products p USING (id) WHERE product_id = seen.id""",
        given,
    )
    return changed


def absorb_stock(tx: Tx, theirs: Mapping[int, int | None], accounted: Mapping[int, int] | None = None) -> None:
    """Takes in the platform's counts. `accounted` is our own count that each already includes.

    Whatever was booked here beyond that is still owed. Without it, the platform's count simply wins.
    """
    tx.run(
        """WITH seen AS (SELECT * FROM unnest(%s::bigint[], %s::integer[], %s::integer[]) t (id, units, accounted)),
           mirrored AS (UPDATE mirrors SET on_hand = units, stock_sent = false, sent_on_hand = NULL
                        FROM seen WHERE product_id = seen.id)
           UPDATE products p SET on_hand = units + coalesce(p.on_hand - accounted, 0),
                                 counted_on = CASE WHEN units IS NOT NULL THEN %s::date END
           FROM seen WHERE p.id = seen.id""",
        [list(theirs), list(theirs.values()), [(accounted or {}).get(key) for key in theirs], tx.today],
    )


def note_deliveries(tx: Tx, theirs: Mapping[int, int | None]) -> None:
    """A count that has risen by half of what is on order, or more, has that order in it."""
    tx.run(
        """UPDATE purchase_order_lines SET in_count = true WHERE (order_id, product_id) IN (
               SELECT DISTINCT ON (l.product_id) order_id, l.product_id
               FROM unnest(%s::bigint[], %s::integer[]) seen (id, units) JOIN mirrors m ON m.product_id = seen.id
               JOIN purchase_order_lines l ON l.product_id = seen.id JOIN purchase_orders o ON o.id = order_id
               WHERE o.status = ANY(%s) AND NOT in_count AND NOT stock_sent AND quantity > received
                 AND 2 * (units - m.on_hand) >= quantity - received ORDER BY l.product_id, expected_on)""",
        [list(theirs), list(theirs.values()), list(OPEN)],
    )


def may_have_started(tx: Tx, sale_id: int) -> None:
    """Its start file was handed out at approval, so its end is owed even if we never saw it begin."""
    tx.run(
        """UPDATE mirrors m SET sent_prices = sent_prices || after FROM sale_prices l
           WHERE sale_id = %s AND l.product_id = m.product_id AND variant_id IS NULL""",
        [sale_id],
    )


def forget(tx: Tx, product_ids: Collection[int] | None = None) -> None:
    ids = None if product_ids is None else list(product_ids)
    tx.run("DELETE FROM mirrors WHERE %(ids)s::bigint[] IS NULL OR product_id = ANY(%(ids)s::bigint[])", {"ids": ids})


@contextmanager
def file_import(tx: Tx, connected: bool) -> Iterator[None]:
    """Around a file's import into a store that has a platform.

    If that is connected, no file changes its prices or stock. If not, the file is what the platform shows.
    """
    # The platform's values stand in for ours meanwhile, so that what differs afterwards came from the file.
    # No real count is dated -infinity, so that marks the products whose stock the file leaves alone.
    tx.run(
        f"""DROP TABLE IF EXISTS pg_temp.ours; CREATE TEMP TABLE ours ON COMMIT DROP AS
            SELECT p.id, p.price, p.compare_at_price, p.on_hand, p.counted_on FROM {_BOTH};
            UPDATE products p SET price = m.price, compare_at_price = m.compare_at
            FROM mirrors m WHERE p.id = product_id AND {_PRICE_DIFFERS};
            UPDATE products SET counted_on = '-infinity' WHERE id IN (SELECT id FROM ours)"""
    )
    yield
    shown = {
        key: Label(*label)
        for key, *label in tx.rows("SELECT id, p.price, p.compare_at_price FROM products p JOIN ours USING (id)")
    }
    stock = ", on_hand = ours.on_hand, counted_on = ours.counted_on" if connected else ""
    tx.run(
        f"UPDATE products p SET price = ours.price, compare_at_price = ours.compare_at_price{stock} "
        "FROM ours WHERE p.id = ours.id"
    )
    if connected:
        return
    absorb_prices(tx, shown, settled=False, by_file=True)
    # What was booked here and is not uploaded yet stays on top of the platform's newer count.
    recounted = tx.rows(
        """SELECT p.id, p.on_hand, ours.on_hand - m.on_hand FROM products p JOIN ours USING (id)
           JOIN mirrors m ON m.product_id = p.id WHERE p.counted_on IS DISTINCT FROM '-infinity'"""
    )
    tx.run(
        """UPDATE products p SET counted_on = ours.counted_on
           FROM ours WHERE p.id = ours.id AND p.counted_on = '-infinity'"""
    )
    owed = {key: units - more for key, units, more in recounted if units is not None and more}
    absorb_stock(tx, {key: units for key, units, _ in recounted}, owed)
    tx.run(
        """INSERT INTO mirrors (product_id, price, compare_at, on_hand)
           SELECT id, price, compare_at_price, on_hand FROM products
           WHERE platform_keys <> '{}' AND (SELECT file_platform FROM stores) IS NOT NULL ON CONFLICT DO NOTHING"""
    )


def drop_owed_stock(tx: Tx) -> None:
    """What was booked while the platform was read-only was never approved for it."""
    tx.run("UPDATE mirrors SET stock_sent = false, sent_on_hand = NULL WHERE stock_sent")
    tx.run(
        "UPDATE products p SET on_hand = m.on_hand FROM mirrors m WHERE p.id = product_id AND p.on_hand <> m.on_hand"
    )


def uploaded(tx: Tx) -> None:
    tx.run(
        """UPDATE mirrors m SET price = p.price, compare_at = p.compare_at_price, on_hand = p.on_hand,
                                sent_prices = '{}', sent_compare_ats = '{}'
           FROM products p WHERE p.id = product_id AND (sent_prices <> '{}' OR (p.price, p.compare_at_price, p.on_hand)
                                                        IS DISTINCT FROM (m.price, m.compare_at, m.on_hand))"""
    )
