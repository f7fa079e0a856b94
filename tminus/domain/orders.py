"""A purchase order: its lines, its totals in both currencies, and the limits that it must keep."""

import math
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_FLOOR, Decimal

from tminus.domain.catalogue import Product, Supplier
from tminus.domain.money import Currency
from tminus.domain.proposal import Change, Line
from tminus.domain.refusal import Refusal
from tminus.domain.store import Store

LARGEST_QUANTITY = 10_000_000
NO_SUPPLIER = "It has no supplier."
NO_COST = "Its cost is unknown."


class OrderLine(Line):
    quantity: int
    unit_cost: Decimal
    """In the store's currency."""
    supplier_price: Decimal
    """In the supplier's."""
    supplier_sku: str | None
    pack_size: int
    min_order_qty: int
    in_stock: int | None
    on_order: int = 0
    expected: int = 0
    typed: bool = False
    """The merchant chose the quantity."""
    would_sell: float = 0
    """Units that would be sold with this line, and missed without it."""
    unit_margin: Decimal = Decimal(0)

    @property
    def total(self) -> Decimal:
        return self.quantity * self.unit_cost

    @property
    def margin_at_stake(self) -> Decimal:
        return self.unit_margin * Decimal(f"{min(self.would_sell, self.quantity):.2f}")


class PurchaseOrder(Change[OrderLine]):
    supplier_id: int
    supplier: str
    email: str | None
    lead_days: int
    currency: str
    exchange_rate: Decimal
    min_order_value: Decimal | None
    freight: Decimal | None
    free_freight_over: Decimal | None
    needed_before: date | None
    last_order_number: int
    """The newest order that the draft knew of. A later one may have bought the same demand."""

    @classmethod
    def empty(cls, supplier: Supplier, store: Store, needed_before: date | None, last_number: int) -> "PurchaseOrder":
        foreign = supplier.currency not in (None, store.currency_code)
        return cls(
            supplier_id=supplier.id,
            supplier=supplier.name,
            email=supplier.email,
            lead_days=supplier.lead_days(store.settings),
            currency=supplier.currency or store.currency_code,
            exchange_rate=(foreign and supplier.exchange_rate) or Decimal(1),
            min_order_value=supplier.min_order_value,
            freight=supplier.freight,
            free_freight_over=supplier.free_freight_over,
            needed_before=needed_before,
            last_order_number=last_number,
        )

    def line(self, product: Product, quantity: int, why: str, **values: object) -> OrderLine:
        assert product.cost is not None
        price = product.cost
        if self.exchange_rate != 1:
            price = product.supplier_cost or Currency(self.currency).exact(round(price / self.exchange_rate, 4))
        terms = {"pack_size": product.pack_size, "min_order_qty": product.min_order_qty, "in_stock": product.on_hand}
        costs = {"unit_cost": product.cost, "supplier_price": price, "supplier_sku": product.supplier_sku}
        return OrderLine.of(product, why, quantity=quantity, **costs, **(terms | values))

    @property
    def goods(self) -> Decimal:
        """In the supplier's currency."""
        return Currency(self.currency).round(
            sum((line.quantity * line.supplier_price for line in self.lines), Decimal(0))
        )

    @property
    def freight_due(self) -> Decimal:
        is_free = self.free_freight_over is not None and self.goods >= self.free_freight_over
        return Decimal(0) if is_free or not self.lines else self.freight or Decimal(0)

    @property
    def below_minimum(self) -> Decimal:
        return max((self.min_order_value or 0) - self.goods, Decimal(0))

    def total(self, currency: Currency) -> Decimal:
        """With freight, in the store's currency."""
        return currency.round(sum((line.total for line in self.lines), self.freight_due * self.exchange_rate))


def order_quantity(shortfall: int, pack_size: int, minimum: int) -> int:
    """The least we can buy that covers the shortfall."""
    if shortfall <= 0:
        return 0
    return math.ceil(max(shortfall, minimum) / pack_size) * pack_size


def read_quantity(sku: str, typed: str) -> int:
    if not (typed.isdecimal() and len(typed) < 9 and int(typed) <= LARGEST_QUANTITY):
        raise Refusal(f'{sku}: "{typed}" is not a whole number of units up to {LARGEST_QUANTITY:,}.')
    return int(typed)


def with_quantity(line: OrderLine, typed: str) -> OrderLine | None:
    quantity = read_quantity(line.sku, typed)
    if quantity == line.quantity:
        return line if quantity else None
    above = order_quantity(quantity, line.pack_size, line.min_order_qty)
    if above != quantity:
        below = above - line.pack_size
        nearest = f"{below} or {above}" if below >= line.min_order_qty else str(above)
        raise Refusal(
            f"{line.sku} comes in packs of {line.pack_size}, with a minimum of {line.min_order_qty}. "
            f"The nearest quantity allowed is {nearest}."
        )
    edited = {
        "quantity": quantity,
        "typed": True,
        "flag": f"Edited from {line.quantity:,}" if line.quantity else "Added",
    }
    return line.model_copy(update=edited) if quantity else None


@dataclass(frozen=True, order=True)
class Ceiling:
    most: Decimal
    limit: str


def cash_left(store: Store, committed: Decimal) -> Ceiling | None:
    """`committed` is what the orders approved in the last 30 days cost."""
    cap, show = store.settings.cash_cap, store.currency.show
    if cap is None:
        return None
    used = f", of which {show(committed)} is committed" if committed else ""
    return Ceiling(max(cap - committed, Decimal(0)), f"your cash cap of {show(cap)} (cash_cap){used}")


def largest_order(store: Store) -> Ceiling | None:
    most = store.settings.largest_order
    return None if most is None else Ceiling(most, "your largest order value (largest_order)")


def check_order(order: PurchaseOrder, store: Store, committed: Decimal) -> None:
    total, currency = order.total(store.currency), store.currency
    ceiling = min(filter(None, (cash_left(store, committed), largest_order(store))), default=None)
    if ceiling and total > ceiling.most:
        raise Refusal(
            f"This order costs {currency.show(total)}, which breaks {ceiling.limit}. "
            f"The most allowed is {currency.show(currency.round(ceiling.most, ROUND_FLOOR))}."
        )


def cannot_order(product: Product) -> str | None:
    if product.supplier_id is None:
        return NO_SUPPLIER
    if product.cost is None:
        return NO_COST
    return None
