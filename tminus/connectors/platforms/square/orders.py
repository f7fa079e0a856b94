"""Square's orders at one location, and its customers."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Literal

from tminus.connectors.platforms.client import Json
from tminus.connectors.platforms.platform import Customer, Order, SoldLine
from tminus.connectors.platforms.square.api import Api, money
from tminus.connectors.platforms.square.catalogue import MOST, Catalogue
from tminus.connectors.platforms.values import full_name, moment, stamp, unit_price, units
from tminus.connectors.platforms.writing import batches
from tminus.domain.customer_orders import Parcel


def orders(api: Api, location: str, since: datetime | None) -> Iterator[Order]:
    """A refund is an order of its own and may leave the sale untouched. Newest first, it is met before its sale."""
    which: Json = {"state_filter": {"states": ["OPEN", "COMPLETED", "CANCELED"]}}
    if since:
        which["date_time_filter"] = {"updated_at": {"start_at": stamp(since)}}
    query = {"filter": which, "sort": {"sort_field": "UPDATED_AT", "sort_order": "DESC"}}
    found = api.pages("orders/search", "orders", {"location_ids": [location], "query": query, "limit": MOST})
    catalogue = Catalogue(api, location)
    returned: set[str] = set()
    settled: set[str] = set()

    def read(batch: Sequence[Json]) -> Iterator[Order]:
        sales = [order for order in batch if order.get("line_items") and order["location_id"] == location]
        sold = {line.get("catalog_object_id") for order in sales for line in order["line_items"]}
        variations = catalogue.objects(sorted(filter(None, sold)))
        skus = {each["id"]: each.get("item_variation_data", {}).get("sku") or "" for each in variations}
        emails = _emails(api, {order["customer_id"] for order in sales if order.get("customer_id")})
        for order in sales:
            has_refund = order["id"] in returned or bool(order.get("refunds"))
            if has_refund:
                settled.add(order["id"])
            yield _order(order, skus, emails, has_refund and _is_fully_refunded(api, order))

    for batch in batches(found, MOST):
        returns = (each for order in batch for each in order.get("returns", []))
        returned.update(each["source_order_id"] for each in returns if each.get("source_order_id"))
        yield from read(batch)
    for ids in batches(sorted(returned - settled), 100):
        yield from read(api.ask("orders/batch-retrieve", {"order_ids": ids}).get("orders", []))


def customers(api: Api, since: datetime | None) -> Iterator[Customer]:
    query = {"query": {"filter": {"updated_at": {"start_at": stamp(since)}}}} if since else {}
    for customer in api.pages("customers/search", "customers", {"limit": 100, **query}):
        if email := customer.get("email_address"):
            name = full_name(customer.get("given_name"), customer.get("family_name"))
            # Not having opted out is not consent.
            opted_out = customer.get("preferences", {}).get("email_unsubscribed")
            yield Customer(email, name, "refused" if opted_out else "unknown")


def _emails(api: Api, customer_ids: set[str]) -> dict[str, str | None]:
    return {
        id: answer.get("customer", {}).get("email_address")
        for ids in batches(sorted(customer_ids), 100)
        for id, answer in api.ask("customers/bulk-retrieve", {"customer_ids": ids}).get("responses", {}).items()
    }


def _amount(record: Json, field: str) -> Decimal:
    return money(record.get(field)) or Decimal(0)


def _is_fully_refunded(api: Api, order: Json) -> bool:
    """Only the payments know the sum of several refunds. A tip need not have been given back."""
    payments = [
        api.ask(f"payments/{each.get('payment_id', each['id'])}")["payment"] for each in order.get("tenders", [])
    ]
    refunded = sum(_amount(payment, "refunded_money") for payment in payments)
    return refunded >= _amount(order, "total_money") - _amount(order, "total_tip_money")


def _order(order: Json, skus: Mapping[str, str], emails: Mapping[str, str | None], refunded: bool) -> Order:
    fulfilments = [each for each in order.get("fulfillments", []) if each.get("state") not in ("CANCELED", "FAILED")]
    details = [each.get(f"{each.get('type', '').lower()}_details", {}) for each in fulfilments]
    addresses = [emails.get(order.get("customer_id")), *(d.get("recipient", {}).get("email_address") for d in details)]
    abandoned = order["state"] == "OPEN" and not order.get("tenders") and _amount(order, "total_money") > 0
    return Order(
        number=order["id"],
        placed_at=moment(order["created_at"]),
        email=next(filter(None, addresses), None),
        void=order["state"] == "CANCELED" or abandoned or refunded,
        lines=tuple(_line(line, skus) for line in order["line_items"] if units(line["quantity"])),
        fulfilment=_fulfilment(order, fulfilments),
        parcels=tuple(
            Parcel(each.get("carrier"), each.get("tracking_number"), each.get("tracking_url"))
            for each in details
            if each.get("tracking_number") or each.get("tracking_url")
        ),
    )


def _fulfilment(order: Json, fulfilments: Sequence[Json]) -> Literal["unfulfilled", "partial", "fulfilled"]:
    """A sale over the counter has no fulfilments, and is simply completed."""
    done = [each.get("state") == "COMPLETED" for each in fulfilments] or [order["state"] == "COMPLETED"]
    return "fulfilled" if all(done) else "partial" if any(done) else "unfulfilled"


def _line(line: Json, skus: Mapping[str, str]) -> SoldLine:
    id, quantity = line.get("catalog_object_id"), units(line["quantity"])
    paid = _amount(line, "gross_sales_money") - _amount(line, "total_discount_money")
    return SoldLine(id, skus.get(id, ""), quantity, unit_price(paid, quantity))
