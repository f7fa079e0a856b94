"""The layouts of platforms' exports, in old and new spellings. The first whose signs are there is the one."""

from dataclasses import replace
from itertools import product

from tminus.connectors.files import audience_exports, order_exports, product_exports
from tminus.connectors.files.layouts import FULFILMENT, PARCEL, Cell, Column, Layout


def _column(name: str, cell: Cell, *headers: str, unknown: tuple[str, ...] = ()) -> Column:
    return Column(name, cell, headers, unknown=unknown)


def _needed(name: str, cell: Cell, *headers: str, may_be_empty: bool = False) -> Column:
    return Column(name, cell, headers, required=True, may_be_empty=may_be_empty)


_HANDLES = ("Handle", "URL handle")
_SHOPIFY_VARIANT = (
    _needed("handle", "text", *_HANDLES),
    _column("product", "text", "Title"),
    _column("sku", "code", "Variant SKU", "SKU"),
    *(_column(f"option{number}_name", "text", f"Option{number} Name") for number in "123"),
    *(_column(f"option{number}", "text", f"Option{number} Value") for number in "123"),
)
_NOT_STOCKED = ("not stocked",)
_SHOPIFY_INVENTORY = Layout(
    "stock",
    (
        *_SHOPIFY_VARIANT,
        _needed("location", "code", "Location"),
        _column("recounted", "measure", "On hand (new)", unknown=_NOT_STOCKED),
        _column("on_hand", "measure", "On hand (current)", "On hand", unknown=_NOT_STOCKED),
        *(_column(name, "measure", name, unknown=_NOT_STOCKED) for name in ("available", "committed", "unavailable")),
    ),
    signs=tuple(product(_HANDLES, ["Location"])),
    export="Shopify's inventory export",
    shape=product_exports.shopify_inventory,
    platform="shopify",
)
_PERSON = (
    _needed("email", "email", "Email", "Email Address", may_be_empty=True),
    _column("first_name", "text", "First Name"),
    _column("last_name", "text", "Last Name"),
)
_WOOCOMMERCE_ORDER = (
    _needed("order_id", "serial", "Order ID", "Order Number"),
    _needed("date", "date", "Order Date", may_be_empty=True),
    _column("status", "text", "Order Status", "Status"),
    _column("customer", "code", "Email (Billing)", "Billing Email", "Customer Email"),
    _column("currency", "currency", "Order Currency", "Currency"),
    _column("number", "serial", "Order Number"),
    *PARCEL,
)

EXPORTS = (
    Layout(
        "products",
        (
            *_SHOPIFY_VARIANT,
            _column("price", "price", "Variant Price", "Price"),
            _column("compare_at_price", "price", "Variant Compare At Price", "Compare-at price"),
            _column("cost", "amount", "Cost per item"),
            _column("tracker", "text", "Variant Inventory Tracker", "Inventory tracker"),
            _column("on_hand", "signed_count", "Variant Inventory Qty", "Inventory quantity"),
            _column("price_as_written", "prose", "Variant Price", "Price"),
            _column("count_as_written", "prose", "Variant Inventory Qty", "Inventory quantity"),
            _column("vendor", "code", "Vendor"),
            _column("tags", "tags", "Tags"),
            _column("status", "text", "Status"),
            _column("published", "yes_no", "Published", "Published on online store"),
            _column("gift_card", "yes_no", "Gift Card"),
            _column("body", "prose", "Body (HTML)", "Description"),
            _column("aisle", "prose", "Type"),
            _column("picture", "prose", "Image Src", "Product image URL"),
        ),
        signs=(
            *product(_HANDLES, ("Variant Price", "Variant SKU", "Variant Inventory Qty")),
            *product(_HANDLES, ["Option1 Value"], ("Price", "Inventory quantity", "Cost per item")),
            ("URL handle", "Price"),
        ),
        export="Shopify's product export",
        shape=product_exports.shopify,
        platform="shopify",
    ),
    _SHOPIFY_INVENTORY,
    replace(
        _SHOPIFY_INVENTORY,
        columns=(
            *_SHOPIFY_VARIANT,
            Column("at", "measure", required=True, unknown=_NOT_STOCKED, each="(?!HS Code$|COO$|Bin name$)(.+)"),
        ),
        signs=tuple(product(_HANDLES, ["Option1 Value"], ["SKU"])),
    ),
    Layout(
        "sales",
        (
            _needed("order_id", "code", "Name"),
            _needed("date", "date", "Created at", may_be_empty=True),
            _needed("quantity", "signed_count", "Lineitem quantity"),
            _column("sku", "code", "Lineitem sku"),
            _column("item", "text", "Lineitem name"),
            _column("listed", "signed_amount", "Lineitem price"),
            _column("line_discount", "signed_amount", "Lineitem discount"),
            _column("ships", "yes_no", "Lineitem requires shipping"),
            _column("discount", "signed_amount", "Discount Amount"),
            _column("subtotal", "signed_amount", "Subtotal"),
            _column("status", "text", "Financial Status"),
            _column("cancelled_at", "text", "Cancelled at", "Canceled at"),
            _column("currency", "currency", "Currency"),
            _column("customer", "code", "Email"),
            _column("shipped_on", "date", "Fulfilled at"),
            FULFILMENT,
            *PARCEL,
        ),
        signs=(("Lineitem quantity",),),
        export="Shopify's order export",
        shape=order_exports.shopify,
    ),
    Layout(
        "customers",
        (
            *_PERSON,
            _column("accepts_marketing", "yes_no", "Accepts Email Marketing", "Accepts Marketing"),
            _column("customer", "code", "Customer ID"),
        ),
        signs=(("Accepts Email Marketing",), ("Accepts Marketing", "First Name", "Total Spent")),
        export="Shopify's customer export",
        shape=audience_exports.shopify,
    ),
    Layout(
        "products",
        (
            _needed("type", "text", "Type"),
            _column("id", "serial", "ID"),
            _column("sku", "code", "SKU"),
            _column("title", "text", "Name"),
            _column("published", "switch", "Published"),
            _column("parent", "code", "Parent"),
            _column("regular_price", "price", "Regular price"),
            _column("sale_price", "price", "Sale price"),
            _column("sale_starts", "date", "Date sale price starts"),
            _column("sale_ends", "date", "Date sale price ends"),
            _column("stock", "measure", "Stock", unknown=("parent",)),
            _column("cost", "amount", "Cost of goods", "Meta: _wc_cog_cost", "Meta: _alg_wc_cog_cost"),
            _column("vendor", "code", "Brands", "Brand"),
            _column("categories", "text", "Categories"),
            _column("tags", "tags", "Tags"),
            _column("body", "prose", "Short description", "Description"),
            _column("picture", "prose", "Images"),
            _column("visibility", "prose", "Visibility in catalog"),
        ),
        signs=tuple(product(["Type"], ["Regular price"], ("Published", "Parent", "In stock?"))),
        export="WooCommerce's product export",
        shape=product_exports.woocommerce,
        platform="woocommerce",
    ),
    Layout(
        "sales",
        (
            *_WOOCOMMERCE_ORDER,
            _needed("quantity", "measure", "Quantity", "Quantity (- Refund)", may_be_empty=True),
            _column("sku", "code", "SKU"),
            _column("item", "text", "Item Name", "Product Name", "Name"),
            _column("id", "serial", "Variation Id", unknown=("0",)),
            _column("unit_price", "signed_amount", "Item Cost"),
        ),
        signs=tuple(product(["Order Status"], ("Item Cost", "Quantity (- Refund)"))),
        export="a WooCommerce order export",
        shape=order_exports.woocommerce,
    ),
    Layout(
        "sales",
        (
            *_WOOCOMMERCE_ORDER,
            Column("quantity", "measure", each=r"Product Item (\d+) Quantity"),
            Column("sku", "code", each=r"Product Item (\d+) SKU"),
            Column("item", "text", each=r"Product Item (\d+) Name"),
            Column("paid", "signed_amount", each=r"Product Item (\d+) Total"),
        ),
        signs=(("Product Item 1 Quantity",),),
        export="a WooCommerce order export",
        shape=order_exports.woocommerce_by_order,
    ),
    Layout(
        "products",
        (
            _column("token", "code", "Token"),
            _needed("item", "text", "Item Name"),
            _column("variation", "text", "Variation Name"),
            _column("sku", "code", "SKU"),
            _column("description", "prose", "Description"),
            _column("visibility", "prose", "Square Online Item Visibility"),
            _column("price", "price", "Price", unknown=("variable",)),
            _column("cost", "amount", "Default Unit Cost"),
            _column("vendor", "code", "Default Vendor Name"),
            _column("supplier_sku", "code", "Default Vendor Code"),
            _column("categories", "text", "Categories", "Category"),
            _column("archived", "yes_no", "Archived"),
            Column("at", "measure", unknown=("no", "yes"), each="Current Quantity (.+)"),
            Column("kept", "text", each=r"(Enabled .+|Option (?:Name|Value) \d+)"),
        ),
        signs=(("Token", "Item Name"),),
        export="Square's item library",
        shape=product_exports.square,
        platform="square",
    ),
    Layout(
        "sales",
        (
            _needed("date", "date", "Date"),
            _needed("quantity", "measure", "Qty"),
            _column("item", "text", "Item"),
            _column("variation", "text", "Price Point Name"),
            _column("sku", "code", "SKU"),
            _column("paid", "signed_amount", "Net Sales"),
            _column("order_id", "code", "Transaction ID"),
            _column("customer", "code", "Customer ID"),
        ),
        signs=(("Price Point Name",), ("Item Variation", "Items Sold")),
        export="Square's item sales in detail",
        shape=order_exports.square,
    ),
    Layout(
        "products",
        (
            _needed("sku", "serial", "Item Number"),
            _column("title", "text", "Item Name"),
            _column("price", "price", "Regular Price"),
            _column("order_cost", "amount", "Order Cost"),
            _column("average_cost", "amount", "Average Unit Cost"),
            _column("vendor", "code", "Vendor Name"),
            _column("tags", "tags", "Department Name"),
            _column("unorderable", "yes_no", "Unorderable"),
            Column("at", "measure", each=r"(Qty \d+)"),
        ),
        signs=(("Item Number", "Order Cost", "Regular Price"),),
        export="a till's item list",
        shape=product_exports.till,
    ),
    Layout(
        "customers",
        (
            *_PERSON,
            _column("status", "text", "Status", "Email Marketing Status"),
            _column("agreed", "text", "CONFIRM_TIME", "OPTIN_TIME"),
            _column("left", "text", "UNSUB_TIME", "CLEAN_TIME"),
        ),
        signs=tuple(product(("OPTIN_TIME", "CONFIRM_TIME", "UNSUB_TIME", "CLEAN_TIME", "MEMBER_RATING"))),
        export="a Mailchimp audience",
        shape=audience_exports.mailchimp,
    ),
    Layout(
        "customers",
        (
            *_PERSON,
            _column("status", "text", "Email Marketing Consent"),
            _column("suppressed", "text", "Email Suppressions", "Email Suppression Reason", "Suppression Reason"),
        ),
        signs=tuple(product(("Email Marketing Consent", "Klaviyo ID", "Email Suppressions", "Suppression Reason"))),
        export="a Klaviyo list",
        shape=audience_exports.klaviyo,
    ),
)
