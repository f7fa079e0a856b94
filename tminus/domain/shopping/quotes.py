"""What the merchant decides about shoppers: a quote, and an order that has been handed over."""

from datetime import date
from decimal import Decimal

from pydantic import Field

from tminus.domain.proposal import Change, Line
from tminus.domain.shopping.typed import Money, Typed


class SoldLine(Line):
    quantity: int
    unit_price: Decimal

    @property
    def total(self) -> Decimal:
        return self.unit_price * self.quantity


class QuotedLine(SoldLine):
    list_price: Decimal
    short: int
    """How many the stock lacked when the merchant was asked."""


class Quote(Change[QuotedLine]):
    number: int
    customisation: str
    budget: Decimal | None
    needed_by: date | None
    extra: Decimal = Decimal(0)
    """For the custom work and delivery, on top of the lines."""
    days: int
    """From the shopper's acceptance."""

    @property
    def total(self) -> Decimal:
        return sum((line.total for line in self.lines), self.extra)


class QuoteTerms(Typed):
    """What a merchant may type to edit a quote."""

    price: Money | None = None
    extra: Money = Decimal(0)
    days: int = Field(0, ge=0, le=365)


class HandOver(Change[SoldLine]):
    number: int
    cancel: bool = False
