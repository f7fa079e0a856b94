"""In a rehearsal, stock moves as it would in a shop: imported sales play out, and orders arrive."""

from datetime import date

from tminus.db.database import Tx
from tminus.db.orders import NUMBER


def play_sales(tx: Tx, until: date) -> None:
    """Takes the sales from each product's count up to `until` off its stock, as far as the data reaches."""
    tx.run(
        """WITH reach AS (SELECT least(%s, max(day) + 1) AS day FROM order_lines HAVING max(day) IS NOT NULL),
           sold AS (
               SELECT p.id, sum(quantity) AS units
               FROM order_lines l JOIN sku_owners USING (sku_key) JOIN products p ON p.id = product_id
               WHERE l.day >= (SELECT min(counted_on) FROM products) AND l.day < (SELECT day FROM reach)
                 AND l.day >= p.counted_on
               GROUP BY 1)
           UPDATE products p
           SET counted_on = reach.day,
               on_hand = greatest(least(p.on_hand, 0), p.on_hand - greatest(sold.units, 0))
           FROM reach, products same LEFT JOIN sold USING (id)
           WHERE same.id = p.id AND p.counted_on < reach.day""",
        [until],
    )


def receive(tx: Tx, order_id: int) -> tuple[str, str | None, str]:
    """Returns the order's number, event and proposal."""
    tx.run(
        """UPDATE products p SET on_hand = greatest(on_hand, 0) + quantity FROM purchase_order_lines l
           WHERE order_id = %s AND p.id = l.product_id AND on_hand IS NOT NULL""",
        [order_id],
    )
    number, event_id, proposal_id = tx.rows(
        f"""UPDATE purchase_orders o SET status = 'received', due_at = NULL WHERE id = %s
            RETURNING {NUMBER}, event_id, proposal_id""",
        [order_id],
    )[0]
    return number, event_id, proposal_id
