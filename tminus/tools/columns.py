"""The figures that each kind of proposal shows for a line, on the page and in the terminal alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tminus.domain.money import Currency

_ORDER = ("In stock", "Order", "Unit cost", "Total")
_MOVE = ("Quantity", "Unit cost", "Total")
_SOLD = ("Quantity", "Unit price", "Total")
_COUNT = ("Before", "After")
_PRICE = ("Before", "After", "Change")


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    decided: int
    """The column with the value that is being decided."""
    field: str
    """Where a line keeps that value."""

    def cells(self, line: Mapping[str, Any], currency: Currency) -> list[str]:
        if self.names is _COUNT:
            return [_count(line["before"]), _count(line["after"])]
        if self.names is _PRICE:
            before, after = Decimal(line["before"]), Decimal(line["after"])
            return [currency.show(before), currency.show(after), f"{after / before - 1:+.0%}".replace("-", "−")]
        cost = Decimal(line["unit_price" if self.names is _SOLD else "unit_cost"])
        cells = [_count(line["quantity"]), currency.show(cost), currency.show(currency.round(cost * line["quantity"]))]
        return [_count(line["in_stock"]), *cells] if self.names is _ORDER else cells


def _count(units: int | None) -> str:
    return "unknown" if units is None else f"{units:,}"


def columns_of(kind: str) -> Columns:
    return {
        "purchase_order": Columns(_ORDER, 1, "quantity"),
        "transfer": Columns(_MOVE, 0, "quantity"),
        "receipt": Columns(_MOVE, 0, "quantity"),
        "quote": Columns(_SOLD, 1, "unit_price"),
        "shop_order": Columns(_SOLD, 0, "quantity"),
        "stock_adjustment": Columns(_COUNT, 1, "after"),
    }.get(kind, Columns(_PRICE, 1, "after"))
