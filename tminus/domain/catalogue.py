"""Products and suppliers. `None` means unknown, which is never the same as zero."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from tminus.domain.settings import StoreSettings


@dataclass(frozen=True)
class Supplier:
    id: int
    name: str
    email: str | None = None
    lead_time_days: int | None = None
    min_order_value: Decimal | None = None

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
    live_price: Decimal | None = None
    cost: Decimal | None = None
    on_hand: int | None = None
    counted_on: date | None = None
    """`on_hand` is the stock at the start of this day."""
    supplier_id: int | None = None
    pack_size: int = 1
    min_order_qty: int = 1


def name_key(text: str) -> str:
    """What two spellings of one SKU, tag or supplier have in common."""
    return text.strip().upper()
