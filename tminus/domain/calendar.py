"""Events: the sales on a store's calendar."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Literal

from tminus.domain import words
from tminus.domain.catalogue import Product, name_key
from tminus.domain.refusal import Refusal
from tminus.domain.store import Store

LONGEST_EVENT_DAYS = 120
FURTHEST_EVENT_DAYS = 5 * 366
LONGEST_NAME = 120
MOST_SKUS = 5000

EventStatus = Literal["suggested", "planned", "cancelled"]


@dataclass(frozen=True)
class Event:
    id: str
    name: str
    first_day: date
    last_day: date
    discount: Decimal
    tag: str | None = None
    status: EventStatus = "planned"
    reminder: bool = False
    """Whether a second mail goes out on the last day."""
    revision: int = 0
    """Rises with each move or cancellation, which is how a chain knows that its plan is out of date."""
    clearance: bool = False
    """It sells what is there, so nothing is ordered for it."""
    skus: list[str] = field(default_factory=list)
    """If there are any, only these products. Sorted, and as `name_key` spells them."""

    @property
    def dates(self) -> str:
        return words.days(self.first_day, self.last_day)

    @property
    def offer(self) -> str:
        scope = f"{words.count(len(self.skus), 'chosen product')} ({words.some(self.skus)})" if self.skus else None
        scope = scope or (f'products tagged "{self.tag}"' if self.tag else "all products")
        off = f"{words.percent(self.discount)} off" if self.discount else "no discount on"
        return f"{off} {scope}{', as a clearance' if self.clearance else ''}"

    def offer_as_decided(self, approved: Sequence[Decimal], declined: bool) -> str:
        """Given the discounts of its approved sales, and whether its latest prices were turned down."""
        discount = max(approved, default=Decimal(0) if declined else self.discount)
        if discount == self.discount:
            return self.offer
        return f"{replace(self, discount=discount).offer} ({words.percent(self.discount)} was planned)"

    def covers(self, product: Product) -> bool:
        if self.skus:
            key = name_key(product.sku)
            return self.skus[bisect_left(self.skus, key) % len(self.skus)] == key
        return self.tag is None or self.tag in product.tags

    def is_nudged_from(self, first_day: date, last_day: date) -> bool:
        """Moved by three days at most, and made no longer."""
        shift = (self.first_day - first_day).days
        return abs(shift) <= 3 and (self.last_day - last_day).days <= shift

    def starts_at(self, store: Store) -> datetime:
        return store.at(self.first_day)

    def ends_at(self, store: Store) -> datetime:
        return store.at(self.last_day + timedelta(1))


def check_event(event: Event, today: date, old: Event | None = None) -> None:
    if not 0 < len(event.name) <= LONGEST_NAME:
        raise Refusal(f"An event needs a name of at most {LONGEST_NAME} characters.")
    if event.skus and event.tag:
        raise Refusal("An event is for a tag or for a list of SKUs, not both.")
    if event.last_day < event.first_day:
        raise Refusal(f"The last day ({event.last_day}) is before the first ({event.first_day}).")
    keeps_its_start = old is not None and old.first_day == event.first_day
    earliest = event.last_day if keeps_its_start else event.first_day
    if earliest < today:
        raise Refusal(f"{earliest} is in the past: the store's date is {today}.")
    if (event.last_day - event.first_day).days >= LONGEST_EVENT_DAYS:
        raise Refusal(f"An event lasts {LONGEST_EVENT_DAYS} days at most. Check the year of {event.last_day}.")
    if (event.first_day - today).days > FURTHEST_EVENT_DAYS:
        raise Refusal(f"{event.first_day} is more than five years after the store's date, {today}.")


def read_discount(text: str) -> Decimal:
    try:
        value = Decimal(text.strip().removesuffix("%"))
        if value == 0 or 1 <= value <= 99:
            return round(value, 2)
    except InvalidOperation:
        pass
    raise Refusal(f'The discount "{text}" is not a percentage from 1 to 99, or 0 for none. For a fifth off, write 20.')
