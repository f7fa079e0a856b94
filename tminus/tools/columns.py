"""The figures that a proposal shows for each line, on the page and in the terminal alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tminus.domain.money import Currency

StoredLine = Mapping[str, Any]


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...] = ()
    cells: Callable[[StoredLine, Currency], list[str]] = lambda line, currency: []
    decided: int = 0
    """The column with the value that is being decided."""
    field: str = "quantity"
    """Where a line keeps that value."""


def units(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def with_total(line: StoredLine, currency: Currency, each: str = "unit_cost") -> list[str]:
    price, quantity = Decimal(line[each]), line["quantity"]
    return [units(quantity), currency.show(price), currency.show(currency.round(price * quantity))]


def _prices(line: StoredLine, currency: Currency) -> list[str]:
    before, after = Decimal(line["before"]), Decimal(line["after"])
    # A smaller discount of 19.6% must not read as the full 20%.
    change = f"{after / before - 1:+.{1 if line.get('flag') else 0}%}".replace(".0%", "%")
    return [currency.show(before), currency.show(after), change.replace("-", "−")]


AT_COST = Columns(("Quantity", "Unit cost", "Total"), with_total)
SOLD = Columns(("Quantity", "Unit price", "Total"), lambda line, currency: with_total(line, currency, "unit_price"))
PRICES = Columns(("Before", "After", "Change"), _prices, 1, "after")
