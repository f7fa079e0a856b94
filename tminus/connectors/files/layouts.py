"""What a layout is, and those of ordinary spreadsheets: T-Minus's own columns, and other usual names for them."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from tminus.connectors.files.shaping import Shape
from tminus.domain.catalogue import FilePlatform
from tminus.domain.shopping.listing import Listing
from tminus.domain.shopping.rules import Delivery, Policy

ShopKind = Literal["delivery", "policies", "shop-rules"]
Kind = Literal["suppliers", "sales", "customers", "products", "stock", "supplier-prices", "purchase-orders", ShopKind]
"""In the order in which they are written."""
Cell = Literal[
    "text",
    "prose",
    "code",
    "serial",
    "switch",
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
    "measure",
    "days",
]


@dataclass(frozen=True)
class Column:
    name: str
    cell: Cell
    headers: tuple[str, ...] = ()
    """What files call it, the best first."""
    required: bool = False
    may_be_empty: bool = False
    """Of a required column: it must be there, but not filled in every row."""
    unknown: tuple[str, ...] = ()
    """Words that stand for an empty cell."""
    each: str | None = None
    """A pattern for a column that comes several times. Each is read as `name:` and the pattern's group."""


@dataclass(frozen=True)
class Layout:
    kind: Kind
    columns: tuple[Column, ...]
    signs: tuple[tuple[str, ...], ...] = ()
    """Sets of headers, any one of which gives the layout away."""
    unless: str | None = None
    """A pattern for a header, without its spaces, that overrules the signs."""
    export: str | None = None
    """Whose export it is, as the report says."""
    shape: Shape | None = None
    """From an export's columns to T-Minus's own."""
    platform: FilePlatform | None = None
    """Set where the export says how to find each variant again."""


def _own(name: str, cell: Cell, *also: str, required: bool = False, may_be_empty: bool = False) -> Column:
    return Column(name, cell, (name, *also), required or may_be_empty, may_be_empty)


_CODES = ("stock code", "product code", "item code", "item number", "item no", "product sku", "item sku", "variant sku")
_SKU = _own("sku", "code", *_CODES, "article number", "part number", required=True)
_TITLE = _own("title", "text", "name", "product name", "item name", "product title", "description", "product")
_COST = _own("cost", "amount", "unit cost", "cost price", "cost per item", "purchase price", "buy price")
_ON_HAND = _own(
    "on_hand", "signed_count", "stock", "stock on hand", "qty on hand", "quantity on hand", "stock level", "inventory"
)
_SUPPLIER = _own("supplier", "code", "supplier name")
_ANY_SUPPLIER = _own("supplier", "code", "supplier name", "vendor", "vendor name")
_SUPPLIER_SKU = _own("supplier_sku", "code", "vendor sku", "supplier item number", "supplier part number")
_PACK = _own("pack_size", "count", "case pack", "case size", "case qty", "pack qty", "units per case", "pack")
_MINIMUM = _own("min_order_qty", "count", "moq", "minimum order quantity", "min qty")
_EMAIL = ("email address", "contact email")
_TRADE_PRICES = ("trade price", "wholesale price", "wholesale", "dealer price", "your price", "trade", "supplier price")
_ORDER_NUMBERS = ("po number", "po", "po no", "purchase order", "purchase order number")
_EXPECTED = ("expected on", "expected", "expected date", "expected arrival", "expected delivery", "eta")
PARCEL = (
    _own("carrier", "text", "shipping carrier", "tracking provider", "tracking company", "courier"),
    _own("tracking_number", "text", "tracking numbers", "tracking no", "tracking id", "tracking code"),
    _own("tracking_url", "text", "tracking link"),
)
FULFILMENT = _own("fulfilment", "text", "fulfillment", "fulfilment status", "fulfillment status", "shipping status")
_DELIVERY = (_own("email", "text", "email address", "buyer email"), FULFILMENT, _own("shipped_on", "date"), *PARCEL)

_LISTING = tuple(_own(name, "prose" if name == "description" else "text") for name in Listing.model_fields)
_SHOP = (
    Layout("delivery", tuple(_own(name, "text") for name in Delivery.model_fields), (("delivery_method", "areas"),)),
    Layout("policies", tuple(_own(name, "text") for name in Policy.model_fields), (("policy", "text"),)),
    Layout(
        "shop-rules",
        (_own("shop_rule", "text", required=True), _own("value", "prose", may_be_empty=True)),
        (("shop_rule",),),
    ),
)
_PRODUCTS = Layout(
    "products",
    (
        replace(_SKU, may_be_empty=True),
        _TITLE,
        _own("price", "price", "selling price", "retail price", "sell price", "regular price"),
        _own("compare_at_price", "price"),
        _COST,
        _ON_HAND,
        _SUPPLIER,
        _own("vendor", "code", "vendor name"),
        _PACK,
        _MINIMUM,
        _own("tags", "tags"),
        _own("status", "status"),
        _own("type", "type"),
        _SUPPLIER_SKU,
        _own("supplier_cost", "foreign_amount"),
        _own("contains", "parts"),
        _own("id", "code"),
        *_LISTING,
        _own("as_exported", "text"),
    ),
)
_SUPPLIER_PRICES = Layout(
    "supplier-prices",
    (
        replace(_SKU, required=False),
        _SUPPLIER_SKU,
        _TITLE,
        replace(
            _COST,
            headers=(*_COST.headers, *_TRADE_PRICES, "net price", "unit price", "price"),
            unknown=("poa", "tba", "tbc", "call"),
        ),
        _own("supplier_cost", "foreign_amount"),
        _own("currency", "currency"),
        _ANY_SUPPLIER,
        _PACK,
        _MINIMUM,
    ),
)
_PURCHASE_ORDERS = Layout(
    "purchase-orders",
    (
        Column("number", "code", (*_ORDER_NUMBERS, "number", "order number", "order no"), required=True),
        _ANY_SUPPLIER,
        _SKU,
        _own("quantity", "count", "qty ordered", "quantity ordered", "ordered", "qty", "units", required=True),
        _own("received", "count", "qty received", "quantity received"),
        _own("unit_cost", "amount", "cost", "cost price", "unit price", "price"),
        _own("expected_on", "date", *_EXPECTED, "due date", "delivery date", "due"),
        _own("status", "text"),
    ),
    signs=(
        *product(_ORDER_NUMBERS, (*_ANY_SUPPLIER.headers, *_EXPECTED, "unit cost", "qty ordered", "due date")),
        *product(("number", "order number", "order no"), _ANY_SUPPLIER.headers, _EXPECTED),
        ("number", "supplier", "quantity", "unit cost"),
    ),
    unless="customer",
)

OWN: dict[Kind, Layout] = {
    "products": _PRODUCTS,
    "stock": Layout(
        "stock",
        (_SKU, _own("location", "code", required=True), replace(_ON_HAND, required=True), _own("keep", "count")),
    ),
    "sales": Layout(
        "sales",
        (
            _own("date", "date", "invoice date", "order date", "sale date", "day", "created at", required=True),
            _SKU,
            _own("quantity", "signed_count", "qty", "units", "quantity sold", "qty sold", "units sold", required=True),
            _own("unit_price", "signed_amount", "price"),
            _own("order_id", "code", "invoice", "invoice no", "invoice number", "order", "order number", "order no"),
            _own("customer", "code", "customer id", "customer email"),
            _own("in_stock", "yes_no"),
            _own("promoted", "yes_no"),
            _own("featured", "yes_no"),
            _own("status", "text", "order status"),
            *_DELIVERY,
        ),
    ),
    "customers": Layout(
        "customers",
        (
            _own("email", "email", *_EMAIL, may_be_empty=True),
            _own("name", "text", "full name", "customer name"),
            _own("accepts_marketing", "yes_no", "marketing consent", "subscribed", "opt in", "newsletter"),
            _own("customer", "code", "customer id"),
        ),
    ),
    "suppliers": Layout(
        "suppliers",
        (
            _own("supplier", "code", "supplier name", "vendor", "vendor name", "name", required=True),
            _own("email", "email", *_EMAIL),
            _own("lead_time_days", "days", "lead time"),
            _own("min_order_value", "foreign_amount", "minimum order value"),
            _own("currency", "currency"),
            _own("exchange_rate", "rate"),
            _own("freight", "foreign_amount"),
            _own("free_freight_over", "foreign_amount"),
        ),
    ),
    "supplier-prices": _SUPPLIER_PRICES,
    "purchase-orders": _PURCHASE_ORDERS,
    **{layout.kind: layout for layout in _SHOP},
}
# An address is no sign of sales.
_BARE_SALES = replace(OWN["sales"], columns=OWN["sales"].columns[: -len(_DELIVERY)])
BY_COUNT = (OWN["products"], OWN["stock"], _BARE_SALES, OWN["customers"], OWN["suppliers"])
"""Where no layout's signs are there, a file is the one of these that knows most of its columns."""

_OF_SALES = "(?<!up)date|^day$|^time$|^when$|sold|^order|invoice|customer|^week|^month|period"
_DATE, _, _QUANTITY = OWN["sales"].columns[:3]
BY_SIGNS = (
    *_SHOP,
    _PURCHASE_ORDERS,
    replace(OWN["sales"], signs=tuple(product(_DATE.headers, _QUANTITY.headers))),
    replace(
        _SUPPLIER_PRICES,
        signs=tuple(product(_TRADE_PRICES)),
        unless="^(selling|retail|sell|regular)?price$|onhand|^stock$|^date$",
    ),
    replace(
        _SUPPLIER_PRICES,
        signs=tuple(product(_SUPPLIER_SKU.headers)),
        unless=f"^({'|'.join(name.replace(' ', '') for name in _SKU.headers)})$",
    ),
    # A bare "quantity" is stock only where nothing hints that the rows are sales.
    replace(
        _PRODUCTS,
        columns=tuple(
            replace(each, headers=(*each.headers, "quantity", "qty")) if each is _ON_HAND else each
            for each in _PRODUCTS.columns
        ),
        signs=tuple(product(("quantity", "qty"), (*_TITLE.headers, *_COST.headers))),
        unless=f"{_OF_SALES}|location|^po(no|number)?$|purchaseorder",
    ),
    # Sales whose date is not recognised must not be taken for the catalogue, and set its prices.
    replace(
        OWN["sales"],
        signs=tuple(product(_SKU.headers, ("quantity", "qty"))),
        unless="cost|supplier|vendor|onhand|^stock$|location",
    ),
)
