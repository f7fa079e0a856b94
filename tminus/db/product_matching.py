"""Finding the product that each incoming row is about, and keeping its sales with it."""

from typing import Literal

from tminus.db.database import Tx
from tminus.domain.refusal import Refusal

# A Shopify variant's id is its handle and options. A spreadsheet turns the option 35 into 35.0, and 07.50 into 7,5.
_NUMBERS_PLAIN = r"regexp_replace({}, '/0*(\d+)(?:[.,](\d*[1-9])?0*)?(?=/|$)', '/\1.\2', 'g')".format
_OPTIONS = "ARRAY['option1', 'option2', 'option3']"


def match_products(tx: Tx, by_options: bool) -> None:
    """By its `id`, or else as the one product with its SKU. `product_id` stays empty for a new one."""
    tx.run("ALTER TABLE incoming ADD product_id bigint; ANALYZE incoming")
    tx.run("UPDATE incoming i SET product_id = p.id FROM products p WHERE p.external_id = i.id")
    if by_options:
        _by_respelled_options(tx)
    _by_sku(tx)


def _by_respelled_options(tx: Tx) -> None:
    """A resaved file leaves the known spelling alone, since a price file with another would replace the variant."""
    tx.run(
        f"""WITH theirs AS (SELECT {_NUMBERS_PLAIN("id")} AS plain, min("row") AS "row" FROM incoming
                            WHERE product_id IS NULL GROUP BY 1 HAVING count(*) = 1),
                 ours AS (SELECT {_NUMBERS_PLAIN("external_id")} AS plain, min(id) AS id FROM products p
                          WHERE platform_keys ? 'handle' AND NOT EXISTS (SELECT FROM incoming WHERE product_id = p.id)
                          GROUP BY 1 HAVING count(*) = 1)
            UPDATE incoming i
            SET product_id = p.id, id = p.external_id, sku_key = CASE WHEN i.sku = '' THEN p.sku_key ELSE i.sku_key END
            FROM theirs JOIN ours USING (plain) JOIN products p ON p.id = ours.id WHERE i."row" = theirs."row";

            UPDATE incoming i SET title = p.title, platform_keys = i.platform_keys - {_OPTIONS}
            FROM products p WHERE p.id = product_id AND resaved AND p.platform_keys ? 'option1'
              AND EXISTS (SELECT FROM unnest({_OPTIONS}) option
                          WHERE i.platform_keys ->> option <> p.platform_keys ->> option)"""
    )


def _by_sku(tx: Tx) -> None:
    candidates = """
        SELECT i."row", i.sku, min(p.id) AS product_id, count(*) AS found
        FROM incoming i JOIN products p ON p.sku_key = i.sku_key AND (i.id IS NULL OR p.external_id IS NULL)
        WHERE i.product_id IS NULL AND NOT EXISTS (SELECT FROM incoming WHERE product_id = p.id) GROUP BY 1, 2"""
    for row, sku in tx.rows(f'SELECT "row", sku FROM ({candidates}) c WHERE found > 1 LIMIT 1'):
        raise Refusal(f'row {row}: several products have the SKU "{sku}". Add the id column, as the export has it.')
    tx.run(
        f"""UPDATE incoming i SET product_id = c.product_id
            FROM (SELECT product_id, min("row") AS "row" FROM ({candidates}) c GROUP BY 1) c WHERE c."row" = i."row" """
    )


def move_sales_to_new_skus(tx: Tx, staged: Literal["incoming", "listed"]) -> None:
    """Sales are kept by SKU, so they move before a product's is changed, unless another product has either SKU."""
    renamed = tx.rows(
        f"""SELECT p.sku_key, min(i.sku_key) FROM {staged} i JOIN products p ON p.id = i.product_id
            WHERE p.sku_key NOT IN (SELECT sku_key FROM {staged})
              AND NOT EXISTS (SELECT FROM products o WHERE o.sku_key = p.sku_key AND o.id <> p.id)
              AND NOT EXISTS (SELECT FROM products o WHERE o.sku_key = i.sku_key)
            GROUP BY 1"""
    )
    if renamed:
        # A day that has come in under the new SKU already must not count twice.
        tx.run(
            """UPDATE order_lines l SET sku_key = new FROM unnest(%s::text[], %s::text[]) AS renamed (old, new)
               WHERE l.sku_key = old AND NOT EXISTS (SELECT FROM order_lines WHERE (day, sku_key) = (l.day, new))""",
            [list(keys) for keys in zip(*renamed, strict=True)],
        )
