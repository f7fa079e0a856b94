"""The kinds of table that can be imported, as data. A file's kind is told from its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["suppliers", "sales", "customers", "products", "stock"]
Cell = Literal[
    "text",
    "code",
    "tags",
    "status",
    "type",
    "parts",
    "currency",
    "rate",
    "email",
    "yes_no",
    "date",
    "price",
    "amount",
    "signed_amount",
    "foreign_amount",
    "count",
    "signed_count",
    "days",
]


@dataclass(frozen=True)
class Column:
    name: str
    cell: Cell
    also: tuple[str, ...] = ()
    """Other headers that mean the same."""
    required: bool = False


@dataclass(frozen=True)
class Layout:
    kind: Kind
    columns: tuple[Column, ...]

    def match(self, header: Sequence[str]) -> dict[Column, list[int]]:
        """Where each column stands. Its own name goes before any other spelling."""
        spelled = [_spelling(cell) for cell in header]
        found = {}
        for column in self.columns:
            for name in map(_spelling, (column.name, *column.also)):
                if name in spelled:
                    found[column] = [index for index, cell in enumerate(spelled) if cell == name]
                    break
        return found

    def lacks(self, header: Sequence[str]) -> list[str]:
        found = self.match(header)
        return [column.name for column in self.columns if column.required and column not in found]


def _spelling(header: str) -> str:
    return re.sub(r"\(.*?\)|[\W_]", "", header).casefold()


_SKU = Column("sku", "code", ("stock code", "product code", "item code"), required=True)
_EMAIL = ("email address",)

LAYOUTS = (
    Layout(
        "products",
        (
            _SKU,
            Column("title", "text", ("name", "product name", "description")),
            Column("price", "price"),
            Column("compare_at_price", "price"),
            Column("cost", "amount", ("unit cost", "cost price")),
            Column("on_hand", "signed_count", ("stock", "stock on hand")),
            Column("supplier", "code"),
            Column("pack_size", "count"),
            Column("min_order_qty", "count", ("moq", "minimum order quantity")),
            Column("tags", "tags"),
            Column("status", "status"),
            Column("type", "type"),
            Column("supplier_sku", "code"),
            Column("supplier_cost", "foreign_amount"),
            Column("contains", "parts"),
            Column("id", "code"),
        ),
    ),
    Layout(
        "stock",
        (
            _SKU,
            Column("location", "code", required=True),
            Column("on_hand", "signed_count", ("stock", "stock on hand"), required=True),
            Column("keep", "count"),
        ),
    ),
    Layout(
        "sales",
        (
            Column("date", "date", ("invoice date", "order date"), required=True),
            _SKU,
            Column("quantity", "signed_count", ("qty", "units"), required=True),
            Column("unit_price", "signed_amount", ("price",)),
            Column("order_id", "code", ("invoice", "invoice no", "order", "order number")),
            Column("customer", "code", ("customer id",)),
            Column("in_stock", "yes_no"),
        ),
    ),
    Layout(
        "customers",
        (
            Column("email", "email", _EMAIL, required=True),
            Column("name", "text"),
            Column("accepts_marketing", "yes_no"),
            Column("customer", "code", ("customer id",)),
        ),
    ),
    Layout(
        "suppliers",
        (
            Column("supplier", "code", ("supplier name", "name"), required=True),
            Column("email", "email", _EMAIL),
            Column("lead_time_days", "days", ("lead time",)),
            Column("min_order_value", "foreign_amount", ("minimum order value",)),
            Column("currency", "currency"),
            Column("exchange_rate", "rate"),
            Column("freight", "foreign_amount"),
            Column("free_freight_over", "foreign_amount"),
        ),
    ),
)
