"""Products and suppliers. `None` means unknown, which is never the same as zero."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from tminus.domain.settings import StoreSettings

FilePlatform = Literal["shopify", "woocommerce", "square"]
"""Those for which price and stock files are written."""

_GIFT_CARD = re.compile(r"\b(e-?)?gift[ _-]?(card|voucher|certificate)s?\b(?! (holder|box|envelope|tin))", re.I)
_FEE = re.compile(
    r"((dotcom|next day|express|standard) )?(postage|carriage|shipping|delivery)( (and|&) packing| protection| costs?)?"
    r"|.*\b(fee|charge|surcharge)s?|donation|tip",
    re.I,
)


@dataclass(frozen=True)
class Supplier:
    id: int
    name: str
    email: str | None = None
    lead_time_days: int | None = None
    min_order_value: Decimal | None = None
    """In the supplier's currency, as freight is."""
    currency: str | None = None
    exchange_rate: Decimal | None = None
    """What one of the supplier's currency costs in the store's."""
    freight: Decimal | None = None
    free_freight_over: Decimal | None = None

    def lead_days(self, settings: StoreSettings) -> int:
        return settings.assumed_lead_days if self.lead_time_days is None else self.lead_time_days


@dataclass(frozen=True, slots=True)
class Product:
    """One variant. Its identity is `id`: variants may share a SKU."""

    id: int
    sku: str
    title: str
    price: Decimal | None = None
    """The regular price, which a running sale does not change."""
    compare_at: Decimal | None = None
    live_price: Decimal | None = None
    cost: Decimal | None = None
    """In the store's currency."""
    on_hand: int | None = None
    counted_on: date | None = None
    """`on_hand` is the stock at the start of this day."""
    supplier_id: int | None = None
    supplier_sku: str | None = None
    supplier_cost: Decimal | None = None
    pack_size: int = 1
    min_order_qty: int = 1
    tags: Sequence[str] = ()
    status: str = "active"
    type: str | None = None
    added_on: date = date.min


@dataclass(frozen=True, slots=True)
class Part:
    """A product that a bundle holds."""

    bundle_id: int
    product_id: int
    quantity: int


@dataclass(frozen=True)
class PlatformRow:
    """A product, as a price or stock file names it."""

    sku: str
    title: str
    price: Decimal | None
    compare_at: Decimal | None
    on_hand: int | None
    platform_keys: Mapping[str, str] = field(default_factory=dict)
    """`products.platform_keys`. Empty for a product that never was in the platform's export."""


def name_key(text: str) -> str:
    """What two spellings of one SKU, tag or supplier have in common."""
    return text.strip().upper()


@lru_cache(64)
def _keys(listed: str) -> frozenset[str]:
    return frozenset(name_key(name) for name in listed.split(","))


def set_aside(product: Product, settings: StoreSettings) -> str | None:
    """Why a product is never ordered, discounted or featured, if that is so."""
    if product.status in ("draft", "archived"):
        return "It is a draft." if product.status == "draft" else "It is archived."
    if settings.excluded and not _keys(settings.excluded).isdisjoint(map(name_key, (product.sku, *product.tags))):
        return "It is on your exclusion list."
    if product.type is not None:
        return None if product.type == "product" else f"It is a {product.type}."
    if _GIFT_CARD.search(product.title) or any(map(_GIFT_CARD.fullmatch, product.tags)):
        return "It looks like a gift card. If it is not, import it with the type product."
    if _FEE.fullmatch(product.title):
        return "It looks like postage or a fee. If it is not, import it with the type product."
    return None
