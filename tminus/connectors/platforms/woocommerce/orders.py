"""WooCommerce's orders and customers."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from tminus.connectors.platforms.client import Json
from tminus.connectors.platforms.platform import Customer, Order, SoldLine
from tminus.connectors.platforms.values import full_name, moment, unit_price, units
from tminus.connectors.platforms.woocommerce.api import Api, changed_since
from tminus.connectors.platforms.woocommerce.products import variant_id
from tminus.domain.customer_orders import Parcel

ORDER_FIELDS = "number,status,date_created_gmt,prices_include_tax,total,billing,line_items,refunds,meta_data"
# A pending order is a checkout that nobody has paid for. It counts once its status moves on.
VOID = ("cancelled", "failed", "refunded", "pending", "trash")
# WooCommerce has no tracking of its own. Its Shipment Tracking extension keeps it here.
TRACKING_KEY = "_wc_shipment_tracking_items"


def orders(api: Api, since: datetime | None) -> Iterator[Order]:
    for order in api.pages("orders", ORDER_FIELDS, dp="4", **changed_since(since)):
        if not order["status"].endswith("draft"):
            yield _order(order)


def customers(api: Api, since: datetime | None) -> Iterator[Customer]:
    """There is no filter by time, so an increment reads from the newest account back to `since`."""
    for customer in api.pages("customers", "email,first_name,last_name,date_created_gmt", order="desc"):
        if since and moment(customer["date_created_gmt"]) < since.replace(microsecond=0):
            return
        if customer["email"]:
            yield Customer(customer["email"], full_name(customer["first_name"], customer["last_name"]), "unknown")


def _order(order: Json) -> Order:
    refunded = -sum(Decimal(refund["total"]) for refund in order["refunds"])
    parcels = [each for meta in order["meta_data"] if meta["key"] == TRACKING_KEY for each in meta["value"] or ()]
    return Order(
        number=order["number"],
        placed_at=moment(order["date_created_gmt"]),
        email=order["billing"]["email"] or None,
        void=order["status"] in VOID or 0 < Decimal(order["total"]) <= refunded,
        lines=tuple(
            _line(line, order["prices_include_tax"]) for line in order["line_items"] if units(line["quantity"])
        ),
        fulfilment="fulfilled" if order["status"] == "completed" else "unfulfilled",
        parcels=tuple(_parcel(parcel) for parcel in parcels if isinstance(parcel, dict)),
    )


def _line(line: Json, with_tax: bool) -> SoldLine:
    """A line's total never includes tax, even where the shop's prices do."""
    paid = Decimal(line["total"]) + (Decimal(line["total_tax"]) if with_tax else 0)
    id = variant_id(line["product_id"], line["variation_id"]) if line["product_id"] else None
    quantity = units(line["quantity"])
    return SoldLine(id, line["sku"] or "", quantity, unit_price(paid, quantity))


def _parcel(parcel: Json) -> Parcel:
    carrier = parcel.get("tracking_provider") or parcel.get("custom_tracking_provider")
    return Parcel(carrier or None, parcel.get("tracking_number") or None, parcel.get("custom_tracking_link") or None)
