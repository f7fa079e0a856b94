"""What a store that works from files knows of its platform."""

from tminus.db.database import Tx
from tminus.domain.catalogue import FilePlatform, PlatformRow


def platform(tx: Tx) -> FilePlatform | None:
    found: FilePlatform | None = tx.value("SELECT file_platform FROM stores")
    return found


def set_platform(tx: Tx, platform: FilePlatform) -> None:
    tx.run("UPDATE stores SET file_platform = %s", [platform])


def rows(tx: Tx) -> dict[int, PlatformRow]:
    """The products that its export has had."""
    sql = """SELECT id, sku, title, price, compare_at_price, on_hand, platform_keys FROM products
             WHERE platform_keys <> '{}' ORDER BY id"""
    return {product_id: PlatformRow(*row) for product_id, *row in tx.rows(sql)}
