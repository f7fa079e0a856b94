"""What T-Minus needs of a shop platform. A new platform is one class with these methods."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import ClassVar, Generic, Literal, Protocol, TypeVar

from tminus.connectors.network import Network
from tminus.domain.customer_orders import Parcel
from tminus.domain.reconcile import Label
from tminus.domain.refusal import Refusal
from tminus.domain.shopping.listing import Shown

T = TypeVar("T")


class PlatformError(Refusal):
    """The platform cannot be reached or will not answer, even after waiting and trying again. It holds no secret."""


class Declined(PlatformError):
    """The platform has answered, and will not do this one thing. Others may still work."""


@dataclass(frozen=True)
class Credential:
    """One field of the form that connects a store."""

    name: str
    label: str
    secret: bool = True
    required: bool = True


@dataclass(frozen=True)
class ShopInfo:
    name: str
    known_by: Sequence[str]
    """New credentials are for the same shop if any of these is the same."""
    currency: str
    taxes_included: bool | None
    notes: Sequence[str] = ()
    """What this connection cannot do, such as reading orders older than 60 days."""


@dataclass(frozen=True)
class Variant:
    id: str
    """All that the connector needs to write to it again. It never changes."""
    sku: str
    title: str
    label: Label
    cost: Decimal | None
    on_hand: int | None
    status: Literal["active", "draft", "archived"]
    type: Literal["gift card", "fee"] | None = None
    tags: Sequence[str] = ()
    vendor: str | None = None
    shown: Shown = field(default=Shown(), compare=False)


@dataclass(frozen=True)
class SoldLine:
    variant_id: str | None
    sku: str
    quantity: int
    unit_price: Decimal
    """As paid, after discounts."""


@dataclass(frozen=True)
class Order:
    number: str
    """As the platform's own export names it, so that the same order from a file counts once."""
    placed_at: datetime
    email: str | None
    void: bool
    """Cancelled, failed or fully refunded, and so not demand."""
    lines: Sequence[SoldLine]
    fulfilment: Literal["unfulfilled", "partial", "fulfilled"]
    parcels: Sequence[Parcel] = ()


@dataclass(frozen=True)
class Customer:
    email: str
    name: str | None
    consent: Literal["given", "refused", "unknown"]


@dataclass(frozen=True)
class Write(Generic[T]):
    """Set `new`, but only where the platform still has `expected`."""

    variant_id: str
    expected: T
    new: T


@dataclass(frozen=True)
class Written(Generic[T]):
    variant_id: str
    outcome: Literal["written", "changed_there", "refused"]
    """`written` also when the platform had `new` already, so that a write can be repeated after a crash."""
    live: T | None
    """As read back from the platform, or `None` if the variant is gone."""
    detail: str = ""


@dataclass(frozen=True)
class DiscountCode:
    code: str
    percent: Decimal
    starts_at: datetime
    ends_at: datetime
    variant_ids: Sequence[str]


class Platform(Protocol):
    """Its methods wait out throttling, renew tokens and retry dropped connections, and then raise `PlatformError`."""

    title: ClassVar[str]
    credentials: ClassVar[Sequence[Credential]]
    has_compare_at: ClassVar[bool]
    """Without one, labels are read with none, and only their price is compared and written."""
    most_code_variants: ClassVar[int | None]
    """How many variants a discount code may name: 0 if there are no codes, and `None` if there is no limit."""

    def __init__(self, values: Mapping[str, str], network: Network) -> None:
        """Refuses values that cannot be right, without contacting the platform."""

    def close(self) -> None: ...

    def shop(self) -> ShopInfo: ...

    def variants(self, since: datetime | None) -> Iterator[Variant]:
        """All of them, or at least those whose details or stock have changed since then."""

    def orders(self, since: datetime | None) -> Iterator[Order]:
        """Those placed or changed since then."""

    def customers(self, since: datetime | None) -> Iterator[Customer]: ...

    def write_prices(self, writes: Sequence[Write[Label]]) -> Iterator[Written[Label]]:
        """Reads, compares, writes and reads back, a batch at a time, yielding as it goes."""

    def write_stock(self, writes: Sequence[Write[int]], key: str) -> Iterator[Written[int]]:
        """`key` is the same whenever the same writes are repeated."""

    def set_code(self, code: DiscountCode) -> None:
        """Creates or updates it, and reads it back."""

    def remove_code(self, code: str) -> None: ...

    def unsubscribe(self, email: str) -> None:
        """Does nothing if the platform has no such field that can be written, or no such customer."""

    def subscribe_to_changes(self, url: str) -> Mapping[str, str]:
        """Has the platform's webhooks sent there, once. Returns any new values, such as a signing key, to keep."""

    def is_genuine(self, url: str, headers: Mapping[str, str], body: bytes) -> bool:
        """Whether a webhook carries the platform's signature. Header names are in lower case."""
