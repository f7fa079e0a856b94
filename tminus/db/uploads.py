"""What a store that works from files knows of its platform."""

from dataclasses import dataclass
from decimal import Decimal

from tminus.db.database import Tx
from tminus.domain.catalogue import FilePlatform


@dataclass(frozen=True)
class Keyed:
    id: int
    sku: str
    title: str
    price: Decimal | None
    compare_at: Decimal | None
    on_hand: int | None
    platform_keys: dict[str, str]


def platform(tx: Tx) -> FilePlatform | None:
    found: FilePlatform | None = tx.value("SELECT file_platform FROM stores")
    return found


def keyed_products(tx: Tx) -> list[Keyed]:
    sql = """SELECT id, sku, title, price, compare_at_price AS compare_at, on_hand, platform_keys FROM products
             WHERE platform_keys <> '{}' ORDER BY id"""
    return tx.all(Keyed, sql)
