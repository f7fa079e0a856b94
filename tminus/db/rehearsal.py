"""In a rehearsal, stock moves as it would in a shop: imported sales play out as the clock passes them."""

from datetime import date

from tminus.db.database import Tx


def play_sales(tx: Tx, until: date) -> None:
    """Takes the sales from each product's count up to `until` off its stock, as far as the data reaches."""
    tx.run(
        """WITH reach AS (SELECT least(%s, max(day) + 1) AS day FROM order_lines HAVING max(day) IS NOT NULL),
           sold AS (
               SELECT p.id, sum(l.quantity * coalesce(b.quantity, 1)) AS units
               FROM order_lines l JOIN sku_owners o USING (sku_key) LEFT JOIN bundle_parts b ON bundle_id = o.product_id
               JOIN products p ON p.id = coalesce(b.product_id, o.product_id)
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
