"""A tool's result as a person reads it: money in the store's format, and columns that line up."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from tminus.domain import words
from tminus.domain.store import Store

_MONEY = re.compile(
    r"(\w+_)?(price|cost|takings|takings_at_stake|total|worth)|compare_at|before|after|to pay|\w+ takings"
)
_AMOUNT = re.compile(r"-?\d+(\.\d+)?")
_FIGURE = re.compile(r"[-+−]?[^\w\s]?[\d,.]+%?")
_LONG = 60


def cell(store: Store, name: str, value: object) -> str:
    match value:
        case None:
            return "unknown"
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return f"{value:,}"
        case str() if _MONEY.fullmatch(name) and _AMOUNT.fullmatch(value):
            return store.currency.show(store.currency.exact(Decimal(value)))
        case str() if name.endswith(("_on", "_day", "_arrive")):
            return words.days(date.fromisoformat(value), date.fromisoformat(value))
    return str(value)


def looks(rows: Sequence[Sequence[object]]) -> list[str]:
    """The class of each column: figures line up on the right, and only long texts wrap."""
    columns = ([str(value) for value in column if value is not None] for column in zip(*rows, strict=True))
    return [
        "n" if all(map(_FIGURE.fullmatch, texts)) else "long" if max(map(len, texts)) > _LONG else ""
        for texts in columns
    ]
