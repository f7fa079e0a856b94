"""The files that a store without a connector uploads to its platform."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from tminus.connectors.files import platform_files
from tminus.connectors.files.platform_files import group_of
from tminus.db import mirrors, services, uploads
from tminus.db.database import Tx
from tminus.domain.catalogue import FilePlatform, PlatformRow
from tminus.domain.reconcile import Label
from tminus.domain.refusal import NotFound
from tminus.tools.read import read_tool

TITLES = {"shopify": "Shopify", "woocommerce": "WooCommerce", "square": "Square"}


@dataclass(frozen=True)
class Upload:
    platform: str
    prices: int
    counts: int
    version: str
    """Confirming names this, so that it cannot cover what changed after the download."""


def file_platform(tx: Tx) -> FilePlatform | None:
    return None if services.find(tx, "platform") else uploads.platform(tx)


@read_tool
def get_upload(tx: Tx) -> Upload | None:
    service = services.find(tx, "uploads")
    if service is None:
        return None
    prices, counts = mirrors.owed_prices(tx), mirrors.owed_stock(tx)
    owed = [(each.product_id, each.due) for each in prices], [(each.product_id, each.due) for each in counts]
    version = hashlib.sha256(repr(owed).encode()).hexdigest()[:8]
    return Upload(service.name, len(prices), len(counts), version) if prices or counts else None


def _with_siblings(tx: Tx, product_ids: Collection[int]) -> tuple[FilePlatform, dict[int, PlatformRow]]:
    platform, rows = file_platform(tx), uploads.rows(tx)
    if platform is None or rows.keys().isdisjoint(product_ids):
        raise NotFound("There is nothing of that kind to upload.")
    groups = {group_of(platform, rows[key]) for key in product_ids if key in rows}
    return platform, {key: row for key, row in rows.items() if group_of(platform, row) in groups}


@read_tool
def get_price_file(tx: Tx, labels: Mapping[int, Label] | None = None) -> str:
    """Of what is owed now, or of these prices."""
    labels = labels or {each.product_id: each.due for each in mirrors.owed_prices(tx)}
    platform, rows = _with_siblings(tx, labels)
    priced = (
        replace(row, price=labels[key].price, compare_at=labels[key].compare_at) if key in labels else row
        for key, row in rows.items()
    )
    return platform_files.price_file(platform, list(priced))


@read_tool
def get_stock_file(tx: Tx) -> str:
    """Only the products whose stock was changed here, since the platform's own counts are newer for the rest."""
    platform, rows = _with_siblings(tx, {each.product_id for each in mirrors.owed_stock(tx)})
    return platform_files.stock_file(platform, list(rows.values()))
