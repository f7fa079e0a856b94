"""What a stand-in holds, and what its merchant and shoppers can do to it by hand."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from itertools import count

from tminus.domain.money import Currency
from tminus.domain.reconcile import Label

REFUSAL = "This product is locked by another app."


def decimal(value):
    return None if value in (None, "") else Decimal(value)


def moment(value):
    at = datetime.fromisoformat(value) if isinstance(value, str) else value
    return at if at.tzinfo else at.replace(tzinfo=UTC)


@dataclass
class Product:
    id: int
    title: str
    status: str
    type: str | None
    tags: list
    vendor: str | None
    has_options: bool
    changed: datetime
    items: list = field(default_factory=list, repr=False)
    hidden: bool = False


@dataclass
class Item:
    id: int
    product: Product
    sku: str
    option: str | None
    price: Decimal | None
    compare_at: Decimal | None
    cost: Decimal | None
    on_hand: int | None
    changed: datetime
    counted: datetime
    version: int = 1
    refused: bool = False
    own: dict = field(default_factory=dict)
    """Fields that only this platform has, under the platform's names."""


@dataclass
class Sale:
    id: int
    number: str
    placed_at: datetime
    lines: list
    email: str | None
    discount: Decimal
    tracking: tuple | None
    changed: datetime
    cancelled: bool = False
    refunds: list = field(default_factory=list)

    @property
    def total(self):
        return sum(quantity * price for _, quantity, price in self.lines)

    @property
    def refunded(self):
        return sum(amount for amount, _ in self.refunds)


@dataclass
class Shopper:
    id: int
    email: str
    name: str
    consent: str
    changed: datetime


@dataclass
class Code:
    percent: Decimal
    starts_at: datetime | None
    ends_at: datetime | None
    skus: list
    note: str = ""
    id: int = 1


class Store:
    has_compare_at = True

    def __init__(self, currency):
        self.currency = Currency(currency)
        self.now = lambda: datetime.now(UTC)
        self.ids = count(1001)
        self.products, self.items, self.sales, self.shoppers = {}, {}, {}, {}
        self.codes: dict[str, Code] = {}
        """By the code in upper case."""
        self._by_sku, self._by_title = {}, {}

    def add_variant(
        self,
        sku,
        title=None,
        price="20.00",
        compare_at=None,
        cost=None,
        on_hand=None,
        *,
        option=None,
        status="active",
        type=None,
        tags=(),
        vendor=None,
    ):
        """Variants with the same title, and an option each, are one product."""
        title, now = title or sku, self.now()
        product = self._by_title.get(title) if option else None
        if product is None:
            product = Product(next(self.ids), title, status, type, list(tags), vendor, bool(option), now)
            self.products[product.id] = self._by_title[title] = product
        was = decimal(compare_at) if self.has_compare_at else None
        item = Item(next(self.ids), product, sku, option, decimal(price), was, decimal(cost), on_hand, now, now)
        product.items.append(item)
        self.items[item.id] = self._by_sku[sku] = item
        return item

    def item(self, sku):
        return self._by_sku[sku]

    def delete_variant(self, sku):
        item = self.items.pop(self.item(sku).id)
        item.product.items.remove(item)
        if not item.product.items:
            del self.products[item.product.id]

    def rename(self, sku, title):
        product = self.item(sku).product
        product.title, product.changed = title, self.now()

    def label(self, sku):
        return Label(self.item(sku).price, self.item(sku).compare_at)

    def set_price(self, sku, price):
        self.reprice(self.item(sku), decimal(price), self.item(sku).compare_at)

    def reprice(self, item, price, compare_at):
        item.price, item.compare_at, item.changed = price, compare_at, self.now()
        item.version += 1

    def stock(self, sku):
        return self.item(sku).on_hand

    def set_stock(self, sku, n):
        self.recount(self.item(sku), n)

    def recount(self, item, n):
        item.on_hand, item.counted = n, self.now()

    def refuse(self, sku, refused=True):
        """Writes of its price and its stock are turned down with `REFUSAL`."""
        self.item(sku).refused = refused

    def add_order(self, number, placed_at, lines, email=None, *, discount="0", tracking=None):
        """Unit prices are as paid, after `discount` off each unit. `tracking` is (carrier, number, url).

        Stock stays as it is.
        """
        sold = [(self.item(sku), quantity, Decimal(price)) for sku, quantity, price in lines]
        self.sales[number] = Sale(
            next(self.ids), number, moment(placed_at), sold, email, Decimal(discount), tracking, self.now()
        )

    def cancel_order(self, number):
        self.sales[number].cancelled, self.sales[number].changed = True, self.now()

    def refund_order(self, number, amount):
        self.sales[number].refunds.append((Decimal(amount), self.now()))
        self.sales[number].changed = self.now()

    def add_customer(self, email, consent, name="Ann Lee"):
        """`consent` is "given", "refused" or "unknown". A platform shows only as much of it as it has a field for."""
        self.shoppers[email.lower()] = Shopper(next(self.ids), email, name, consent, self.now())

    def consent(self, email):
        return self.shoppers[email.lower()].consent

    def money(self, amount):
        return None if amount is None else f"{self.currency.exact(amount):f}"
