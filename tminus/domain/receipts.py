"""Stock that comes in against an order, or is counted by hand."""

from datetime import date
from decimal import Decimal

from tminus.domain.proposal import Change, Line


class ReceiptLine(Line):
    quantity: int
    """Negative when a receipt is undone."""
    unit_cost: Decimal
    counted: bool = False
    """The platform's count had risen by these units already, so undoing the receipt must not lower it."""


class Receipt(Change[ReceiptLine]):
    number: str
    counted: bool = False
    """The stock count has these units already, so it does not rise."""
    again: bool = False
    """The merchant confirms a second delivery just like an earlier one that day."""


class CountLine(Line):
    before: int | None
    after: int | None
    counted_before: date | None
    counted_after: date | None


class StockCount(Change[CountLine]):
    pass
